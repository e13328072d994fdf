/* SPDX-License-Identifier: Apache-2.0 */
/* `export yarn-resources` and `export yarn-attributes`. */
#include "cli/commands.h"

#include <ctype.h>

#define ANY_BOARD "yarn.io/fpga"
#define TYPE_PREFIX "yarn.io/fpga-"
#define ATTRIBUTE_PREFIX "fpga-ip-"

/* One name that YARN dislikes makes it discard all the others with it. */
static void make_name(char *to, size_t size, const char *prefix, const char *id)
{
	text_copy(to, size, prefix);
	for (; *id; id++)
		text_append(to, size, "%c", isalnum((unsigned char)*id) || *id == '-' ? *id : '_');
}

static void print_count(FILE *out, const char *resource, double count)
{
	fprintf(out,
		"  <property>\n    <name>yarn.nodemanager.resource-type.%s</name>\n"
		"    <value>%.0f</value>\n  </property>\n",
		resource, count);
}

int export_yarn_resources(struct call *call, const struct fpgalease_result *status)
{
	char name[ID_SIZE];
	double total = 0;

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n"
	      "  <property>\n    <name>yarn.resource-types</name>\n    <value>" ANY_BOARD,
	      call->out);
	FOR_EACH (type, status, "types") {
		make_name(name, sizeof(name), TYPE_PREFIX, text_or(type, "name", ""));
		fprintf(call->out, ",%s", name);
		total += fpgalease_result_number(type, "boards");
	}
	fputs("</value>\n  </property>\n", call->out);
	print_count(call->out, ANY_BOARD, total);
	FOR_EACH (type, status, "types") {
		make_name(name, sizeof(name), TYPE_PREFIX, text_or(type, "name", ""));
		print_count(call->out, name, fpgalease_result_number(type, "boards"));
	}
	fputs("</configuration>\n", call->out);
	return 0;
}

int export_yarn_attributes(struct call *call, const struct fpgalease_result *status)
{
	CLEANUP(text_list_done) struct text_list printed = { 0 };
	char name[ID_SIZE];

	FOR_EACH (board, status, "boards") {
		if (!fpgalease_result_text(board, "ip") ||
		    !(field_is(board, "state", "free") ||
		      fpgalease_result_text(board, "container")))
			continue;
		make_name(name, sizeof(name), ATTRIBUTE_PREFIX, text_or(board, "ip", ""));
		if (text_list_has(&printed, name))
			continue;
		if (!text_list_add(&printed, name))
			return error_oom(&call->err);
		fprintf(call->out, "NODE_ATTRIBUTE:%s,STRING,true\n", name);
	}
	return 0;
}
