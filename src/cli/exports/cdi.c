/* SPDX-License-Identifier: Apache-2.0 */
/* `export cdi`: a Container Device Interface file with one device for each board. */
#include "cli/commands.h"
#include "paths.h"
#include "util/oci.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* The first version whose names may start with a digit, and the last that podman 4.3 reads. */
#define CDI_VERSION "0.5.0"
#define CDI_KIND "fpgalease.io/fpga"
#define NAME_SIZE (BOARD_ID_SIZE + 16)

static void put_hook(struct builder *builder, json_object *hooks, const char *stage,
		     const char *board, const char *config)
{
	const char *words[] = { RUNTIME_PROGRAM, HOOK_WORD, stage, board };
	json_object *hook = put_object(builder, hooks, NULL);
	char setting[PATH_MAX + 32];

	put_string(builder, hook, "hookName", stage);
	put_string(builder, hook, "path", BIN_DIR "/" RUNTIME_PROGRAM);

	json_object *args = put_list(builder, hook, "args");

	for (size_t i = 0; i < COUNT_OF(words); i++)
		put_string(builder, args, NULL, words[i]);
	TEXT_FORMAT(setting, "FPGALEASE_CONFIG=%s", config);
	put_string(builder, put_list(builder, hook, "env"), NULL, setting);
}

static void put_node(struct builder *builder, json_object *nodes,
		     const struct fpgalease_result *device)
{
	char unnamed[UNNAMED_NODE_SIZE];
	const char *path = container_node_path(device, unnamed);

	for (size_t i = 0; path; path = container_link_path(device, i++)) {
		json_object *node = container_put_device(builder, nodes, device);

		put_string(builder, node, "path", path);
		put_int(builder, node, "fileMode", container_node_mode(path));
	}
}

/*
 * OPAE and oneAPI ignore a card whose management node is missing. CDI gives every node a rule, so
 * this one's allows only mknod, and the lease's fence closes the node altogether.
 */
static void put_closed_node(struct builder *builder, json_object *nodes,
			    const struct fpgalease_result *device)
{
	const char *path = fpgalease_result_text(device, "path");

	if (!path)
		return;

	json_object *node = container_put_device(builder, nodes, device);

	put_string(builder, node, "path", path);
	put_int(builder, node, "fileMode", container_node_mode(path));
	put_string(builder, node, "permissions", "m");
}

/* A CDI name has only letters, digits and _ - . : and starts and ends with a letter or digit. */
static bool choose_name(const char *id, struct text_list *taken, char name[NAME_SIZE])
{
	char stem[BOARD_ID_SIZE];

	while (*id && !isalnum((unsigned char)*id))
		id++;
	TEXT_COPY(stem, *id ? id : "board");
	for (char *at = stem; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".:_", *at))
			*at = '-';
	for (size_t end = strlen(stem); end && !isalnum((unsigned char)stem[end - 1]);)
		stem[--end] = '\0';
	text_copy(name, NAME_SIZE, stem);
	/* A container engine ignores the whole file if two devices have the same name. */
	for (int copy = 2; text_list_has(taken, name); copy++)
		text_format(name, NAME_SIZE, "%s_%d", stem, copy);
	return text_list_add(taken, name);
}

static void put_board(struct builder *builder, json_object *device,
		      const struct fpgalease_result *board, const char *config)
{
	json_object *edits = put_object(builder, device, "containerEdits");
	json_object *nodes = put_list(builder, edits, "deviceNodes");
	json_object *hooks = put_list(builder, edits, "hooks");

	FOR_EACH (node, board, "devices")
		put_node(builder, nodes, node);
	FOR_EACH (node, board, "management_devices")
		put_closed_node(builder, nodes, node);
	put_hook(builder, hooks, HOOK_LEASE, text_or(board, "id", ""), config);
	put_hook(builder, hooks, HOOK_RELEASE, text_or(board, "id", ""), config);
}

int export_cdi(struct call *call, const struct fpgalease_result *status)
{
	AUTO_RESULT struct fpgalease_result *settings = NULL;
	CLEANUP(text_list_done) struct text_list names = { 0 };

	if (!count_of(status, "boards"))
		return error_raise(&call->err, REASON_NO_BOARD, "see fpgalease status",
				   "this node offers no board, and a CDI file must list one");
	if (call_ask(call, "settings", NULL, &settings) < 0)
		return -1;

	AUTO_FREE char *config = realpath(text_or(settings, "config", DEFAULT_CONFIG), NULL);
	CLEANUP(builder_done) struct builder spec;
	json_object *root = builder_begin(&spec);

	put_string(&spec, root, "cdiVersion", CDI_VERSION);
	put_string(&spec, root, "kind", CDI_KIND);

	json_object *devices = put_list(&spec, root, "devices");

	FOR_EACH (board, status, "boards") {
		json_object *device = put_object(&spec, devices, NULL);
		char name[NAME_SIZE];

		if (!choose_name(text_or(board, "id", ""), &names, name))
			return error_oom(&call->err);
		put_string(&spec, device, "name", name);
		put_board(&spec, device, board, config ?: DEFAULT_CONFIG);
	}

	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = json_object_to_json_string_ext(root, style);

	if (!text)
		return error_oom(&call->err);
	fprintf(call->out, "%s\n", text);
	return call_answer_json(call, &spec);
}
