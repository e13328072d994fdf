/* SPDX-License-Identifier: Apache-2.0 */
/* `export cdi`: a Container Device Interface file with one device for each board. */
#include "cli/commands.h"
#include "oci/words.h"
#include "paths.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* The first version whose names may start with a digit, and the last that podman 4.3 reads. */
#define CDI_VERSION "0.5.0"
#define CDI_KIND "fpgalease.io/fpga"
#define NAME_SIZE (BOARD_ID_SIZE + 16)

static struct json_object *new_hook(const char *stage, const char *board, const char *config)
{
	const char *words[] = { RUNTIME_PROGRAM, HOOK_WORD, stage, board };
	struct json_object *hook = json_object_new_object(), *args = json_object_new_array(),
			   *env = json_object_new_array();
	char setting[PATH_MAX + 32];

	for (size_t i = 0; i < COUNT_OF(words); i++)
		json_put_text(&args, NULL, words[i]);
	TEXT_FORMAT(setting, "FPGALEASE_CONFIG=%s", config);
	json_put_text(&env, NULL, setting);
	json_put_text(&hook, "hookName", stage);
	json_put_text(&hook, "path", BIN_DIR "/" RUNTIME_PROGRAM);
	json_put(&hook, "args", args);
	json_put(&hook, "env", env);
	return hook;
}

static struct json_object *new_node(const struct fpgalease_result *device)
{
	struct json_object *node = container_numbers(device);
	char unnamed[UNNAMED_NODE_SIZE];
	const char *path = container_node_path(device, unnamed);

	json_put_text(&node, "path", path);
	json_put(&node, "fileMode", json_object_new_int(container_node_mode(path)));
	return node;
}

/* Names hold letters, digits and _ - . : and start and end with one of the first two. */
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
	/* One name given twice would make the engine drop the whole file. */
	for (int copy = 2; text_list_has(taken, name); copy++)
		text_format(name, NAME_SIZE, "%s_%d", stem, copy);
	return text_list_add(taken, name);
}

static struct json_object *new_device(const struct fpgalease_result *board, const char *config,
				      struct text_list *names)
{
	const char *id = text_or(board, "id", "");
	char name[NAME_SIZE];

	if (!choose_name(id, names, name))
		return NULL;

	struct json_object *device = json_object_new_object(), *edits = json_object_new_object(),
			   *nodes = json_object_new_array(), *hooks = json_object_new_array();

	FOR_EACH (node, board, "devices")
		json_put(&nodes, NULL, new_node(node));
	json_put(&hooks, NULL, new_hook(HOOK_LEASE, id, config));
	json_put(&hooks, NULL, new_hook(HOOK_RELEASE, id, config));
	json_put(&edits, "deviceNodes", nodes);
	json_put(&edits, "hooks", hooks);
	json_put_text(&device, "name", name);
	json_put(&device, "containerEdits", edits);
	return device;
}

int export_cdi(struct call *call, const struct fpgalease_result *status)
{
	AUTO_RESULT struct fpgalease_result *settings = NULL;
	CLEANUP(text_list_done) struct text_list names = { 0 };

	if (call_ask(call, "settings", NULL, &settings) < 0)
		return -1;

	AUTO_JSON struct json_object *spec = json_object_new_object();
	struct json_object *devices = json_object_new_array();
	AUTO_FREE char *config = realpath(text_or(settings, "config", DEFAULT_CONFIG), NULL);

	FOR_EACH (board, status, "boards")
		json_put(&devices, NULL, new_device(board, config ?: DEFAULT_CONFIG, &names));
	json_put_text(&spec, "cdiVersion", CDI_VERSION);
	json_put_text(&spec, "kind", CDI_KIND);
	json_put(&spec, "devices", devices);

	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = spec ? json_object_to_json_string_ext(spec, style) : NULL;

	if (!text)
		return error_oom(&call->err);
	fprintf(call->out, "%s\n", text);
	return call_answer_json(call, TAKE(spec));
}
