/* SPDX-License-Identifier: Apache-2.0 */
/* `export yarn-resources` and `export yarn-attributes`. */
#include "cli/commands.h"

#include <ctype.h>
#include <string.h>

/* BoardResources in integrations/yarn finds the types by these names. */
#define GENERIC_RESOURCE "yarn.io/fpga"
#define RESOURCE_PREFIX GENERIC_RESOURCE "-"
#define RESOURCE_PUNCTUATION "-."
#define ATTRIBUTE_PREFIX "fpga-ip-"
#define ATTRIBUTE_PUNCTUATION "-"
#define NAME_SIZE 256 /* YARN's limit for an attribute, with a NUL */

/*
 * Replaces each character that YARN does not allow with _. A single invalid name stops a YARN
 * daemon, or makes it discard all the other attributes.
 */
static void make_name(char name[NAME_SIZE], const char *prefix, const char *id,
		      const char *punctuation)
{
	text_copy(name, NAME_SIZE, prefix);
	for (; *id; id++)
		text_append(name, NAME_SIZE, "%c",
			    isalnum((unsigned char)*id) || strchr(punctuation, *id) ? *id : '_');
}

/* Gives each type exactly one name, since YARN would count its boards once for each name. */
static int name_resources(struct call *call, const struct fpgalease_result *status,
			  struct text_list *names)
{
	char name[NAME_SIZE];

	FOR_EACH (type, status, "types") {
		make_name(name, RESOURCE_PREFIX, text_or(type, "name", ""), RESOURCE_PUNCTUATION);
		for (size_t i = 0; i < names->count; i++)
			if (strcasecmp(names->items[i], name) == 0)
				return error_raise(&call->err, REASON_SETTING,
						   "rename one in node-resource.ini",
						   "two types would both be YARN's resource %s, "
						   "since it has _ for +",
						   name);
		if (!text_list_add(names, name))
			return error_oom(&call->err);
	}
	if (!names->count)
		return error_raise(&call->err, REASON_NO_TYPE,
				   "add one to node-resource.ini and set enabled = true",
				   "this node has no type of board to declare");
	return 0;
}

int export_yarn_resources(struct call *call, const struct fpgalease_result *status)
{
	CLEANUP(text_list_done) struct text_list names = { 0 };
	const struct fpgalease_result *types = fpgalease_result_field(status, "types");

	if (name_resources(call, status, &names) < 0)
		return -1;
	if (!call_flag(call, "per-type"))
		names.items[0][strlen(GENERIC_RESOURCE)] = '\0';

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n"
	      "  <property>\n    <name>yarn.resource-types</name>\n    <value>",
	      call->out);
	for (size_t i = 0; i < names.count; i++)
		fprintf(call->out, "%s%s", i ? "," : "", names.items[i]);
	fputs("</value>\n  </property>\n", call->out);
	/* Only usable boards count: a node that advertises more reports itself unhealthy. */
	for (size_t i = 0; i < names.count; i++) {
		const struct fpgalease_result *type = fpgalease_result_item(types, i);

		fprintf(call->out,
			"  <property>\n    <name>yarn.nodemanager.resource-type.%s</name>\n"
			"    <value>%.0f</value>\n"
			"    <description>The usable boards of type %s, of %.0f.</description>\n"
			"  </property>\n",
			names.items[i], fpgalease_result_number(type, "usable"),
			text_or(type, "name", ""), fpgalease_result_number(type, "boards"));
	}
	fputs("</configuration>\n", call->out);
	return 0;
}

static bool is_in_service(const struct fpgalease_result *board)
{
	return field_is(board, "state", "free") || field_is(board, "state", "leased") ||
	       field_is(board, "state", "releasing");
}

int export_yarn_attributes(struct call *call, const struct fpgalease_result *status)
{
	CLEANUP(text_list_done) struct text_list printed = { 0 };
	char name[NAME_SIZE];

	FOR_EACH (board, status, "boards") {
		const char *ip = fpgalease_result_text(board, "ip");

		if (!ip || !is_in_service(board))
			continue;
		make_name(name, ATTRIBUTE_PREFIX, ip, ATTRIBUTE_PUNCTUATION);
		if (text_list_has(&printed, name))
			continue;
		if (!text_list_add(&printed, name))
			return error_oom(&call->err);
		fprintf(call->out, "NODE_ATTRIBUTE:%s,STRING,true\n", name);
	}
	return 0;
}
