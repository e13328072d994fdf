/* SPDX-License-Identifier: Apache-2.0 */
/* `export cdi`: a Container Device Interface file with one device for each board. */
#include "cli/commands.h"
#include "paths.h"

#include <ctype.h>
#include <limits.h>

#define CDI_VERSION                                                                                \
	"0.5.0" /* the first whose names may start with a digit, the last for podman 4.3 */
#define CDI_KIND "fpgalease.io/fpga"
#define HOOK_PROGRAM "fpgalease-runtime"

static struct json_object *new_hook(const char *stage, const char *board, const char *config)
{
	const char *words[] = { HOOK_PROGRAM, "hook", stage, board };
	struct json_object *hook = json_object_new_object(), *args = json_object_new_array(),
			   *env = json_object_new_array();
	char setting[PATH_MAX + 32];

	for (size_t i = 0; i < COUNT_OF(words); i++)
		json_put_text(&args, NULL, words[i]);
	TEXT_FORMAT(setting, "FPGALEASE_CONFIG=%s", config);
	json_put_text(&env, NULL, setting);
	json_put_text(&hook, "hookName", stage);
	json_put_text(&hook, "path", BIN_DIR "/" HOOK_PROGRAM);
	json_put(&hook, "args", args);
	json_put(&hook, "env", env);
	return hook;
}

static struct json_object *new_node(const struct fpgalease_result *device)
{
	struct json_object *node = json_object_new_object();
	int major = fpgalease_result_number(device, "major"),
	    minor = fpgalease_result_number(device, "minor");
	char unnamed[64];

	TEXT_FORMAT(unnamed, "/dev/fpga-%d-%d", major, minor);
	json_put_text(&node, "path", text_or(device, "path", unnamed));
	json_put_text(&node, "type", text_or(device, "kind", "c"));
	json_put(&node, "major", json_object_new_int(major));
	json_put(&node, "minor", json_object_new_int(minor));
	return node;
}

static struct json_object *new_device(const struct fpgalease_result *board, const char *config)
{
	struct json_object *device = json_object_new_object(), *edits = json_object_new_object(),
			   *nodes = json_object_new_array(), *hooks = json_object_new_array();
	const char *id = text_or(board, "id", "");
	char name[BOARD_ID_SIZE];

	/* Names hold letters, digits and _ - . : and start with one of the first two. */
	while (*id && !isalnum((unsigned char)*id))
		id++;
	TEXT_COPY(name, id);
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '.' && *at != ':' && *at != '_')
			*at = '-';
	FOR_EACH (node, board, "devices")
		json_put(&nodes, NULL, new_node(node));
	json_put(&hooks, NULL, new_hook("createRuntime", text_or(board, "id", ""), config));
	json_put(&hooks, NULL, new_hook("poststop", text_or(board, "id", ""), config));
	json_put(&edits, "deviceNodes", nodes);
	json_put(&edits, "hooks", hooks);
	json_put_text(&device, "name", name);
	json_put(&device, "containerEdits", edits);
	return device;
}

int export_cdi(struct call *call, const struct fpgalease_result *status)
{
	AUTO_RESULT struct fpgalease_result *settings = NULL;

	if (call_ask(call, "settings", NULL, &settings) < 0)
		return -1;

	AUTO_JSON struct json_object *spec = json_object_new_object();
	struct json_object *devices = json_object_new_array();
	AUTO_FREE char *config = realpath(text_or(settings, "config", DEFAULT_CONFIG), NULL);

	FOR_EACH (board, status, "boards")
		json_put(&devices, NULL, new_device(board, config ?: DEFAULT_CONFIG));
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
