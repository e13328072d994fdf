/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/spec.h"

#include <string.h>

#define MEMORY_MAJOR 1 /* null, zero and random, which every engine allows by number */
#define TERMINAL_MAJOR 5

/* A bundle may be used again, so the hook's environment lists what was added for its lease. */
#define ADDED_NODE "FPGALEASE_ADDED_NODE"
#define ADDED_VARIABLE "FPGALEASE_ADDED_VARIABLE"

typedef bool item_test(json_object *item, const void *data);

static void remove_items(json_object *list, item_test *goes, const void *data)
{
	for (size_t i = document_count(list); i-- > 0;)
		if (goes(json_object_array_get_idx(list, i), data))
			json_object_array_del_idx(list, i, 1);
}

/* The field, made if it is absent or null. NULL when out of memory, or if `object` is. */
static json_object *ensure(json_object *object, const char *key, enum json_type type)
{
	json_object *value = json_object_object_get(object, key);

	if (value || !object)
		return value;
	value = type == json_type_array ? json_object_new_array() : json_object_new_object();
	if (value && json_object_object_add(object, key, value) == 0)
		return value;
	json_object_put(value);
	return NULL;
}

bool spec_may_name_boards(json_object *spec)
{
	FOR_EACH_ITEM (rule, spec_rules(spec)) {
		int major = json_object_get_int(json_object_object_get(rule, "major"));

		if (spec_rule_allows(rule) && json_object_object_get(rule, "minor") &&
		    major != MEMORY_MAJOR && major != TERMINAL_MAJOR)
			return true;
	}
	return document_count(spec_nodes(spec)) > 0;
}

static bool is_node_of(json_object *entry, const void *device)
{
	return spec_names_device(entry, device);
}

static bool is_allowance_of(json_object *rule, const void *device)
{
	return spec_rule_allows(rule) && spec_names_device(rule, device);
}

static void strip_devices(json_object *spec, const struct fpgalease_result *board, const char *list,
			  char paths[STRIPPED_SIZE])
{
	FOR_EACH (device, board, list) {
		FOR_EACH_ITEM (node, spec_nodes(spec))
			if (is_node_of(node, device))
				text_append(paths, STRIPPED_SIZE, "%s%s", *paths ? ", " : "",
					    document_string(node, "path") ?: "?");
		remove_items(spec_nodes(spec), is_node_of, device);
		remove_items(spec_rules(spec), is_allowance_of, device);
	}
}

static bool is_held(const struct fpgalease_result *lease, const struct fpgalease_result *board)
{
	FOR_EACH (held, lease, "boards")
		if (field_is(held, "id", fpgalease_result_text(board, "id")))
			return true;
	return false;
}

void spec_strip_boards(json_object *spec, const struct fpgalease_result *status,
		       const struct fpgalease_result *lease, char paths[STRIPPED_SIZE])
{
	static const char *const lists[] = { "boards", "withheld" };

	*paths = '\0';
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		FOR_EACH (board, status, lists[i]) {
			if (spec_joins(spec, text_or(board, "container", "")))
				continue;
			if (!is_held(lease, board))
				strip_devices(spec, board, "devices", paths);
			strip_devices(spec, board, "management_devices", paths);
		}
	}
}

static void put_node(struct builder *builder, json_object *nodes, json_object *spec,
		     const char *path, const struct fpgalease_result *device)
{
	json_object *user = json_object_object_get(json_object_object_get(spec, "process"), "user");
	json_object *node = container_put_device(builder, nodes, device);

	put_string(builder, node, "path", path);
	put_int(builder, node, "fileMode", container_node_mode(path));
	put_int(builder, node, "uid", json_object_get_int64(json_object_object_get(user, "uid")));
	put_int(builder, node, "gid", json_object_get_int64(json_object_object_get(user, "gid")));
}

static bool is_at(json_object *node, const void *path)
{
	return text_equal(document_string(node, "path"), path);
}

static int grant_device(json_object *spec, const struct fpgalease_result *device, struct error *err)
{
	json_object *platform = ensure(spec, "linux", json_type_object);
	json_object *nodes = ensure(platform, "devices", json_type_array);
	json_object *resources = ensure(platform, "resources", json_type_object);
	json_object *rules = ensure(resources, "devices", json_type_array);
	char unnamed[UNNAMED_NODE_SIZE];
	const char *path = container_node_path(device, unnamed);

	remove_items(nodes, is_at, path);
	remove_items(rules, is_allowance_of, device);

	struct builder builder = { 0 };
	json_object *rule = container_put_device(&builder, rules, device);

	put_bool(&builder, rule, "allow", true);
	put_string(&builder, rule, "access", "rwm");
	put_node(&builder, nodes, spec, path, device);
	for (size_t i = 0; container_link_path(device, i); i++) {
		remove_items(nodes, is_at, container_link_path(device, i));
		put_node(&builder, nodes, spec, container_link_path(device, i), device);
	}
	return builder.failed ? error_oom(err) : 0;
}

/*
 * Makes a node of the holder's board that the holder may not open, with no rule that allows it.
 * OPAE and oneAPI ignore a card whose management node is missing.
 */
static int show_device(json_object *spec, const struct fpgalease_result *device, struct error *err)
{
	json_object *nodes =
		ensure(ensure(spec, "linux", json_type_object), "devices", json_type_array);
	const char *path = text_or(device, "path", "");
	struct builder builder = { 0 };

	if (!*path || (spec_has_user_namespace(spec) && access(path, F_OK) < 0))
		return 0;
	remove_items(nodes, is_at, path);
	put_node(&builder, nodes, spec, path, device);
	return builder.failed ? error_oom(err) : 0;
}

static bool sets_variable(json_object *item, const void *name)
{
	const char *entry = document_as_string(item);

	return entry && text_starts_with(entry, name) && entry[strlen(name)] == '=';
}

static void put_variable(struct builder *builder, json_object *env, const char *name,
			 const char *value)
{
	char *entry;

	if (asprintf(&entry, "%s=%s", name, value) < 0) {
		builder->failed = true;
		return;
	}
	put_string(builder, env, NULL, entry);
	free(entry);
}

static int set_environment(json_object *spec, const struct fpgalease_result *lease,
			   struct error *err)
{
	static const char *const ours[] = { "FPGALEASE_BOARDS", "FPGALEASE_DEVICES", "FPGALEASE_IP",
					    "FPGALEASE_IP_SHA256", "FPGALEASE_CONSOLE" };
	const struct fpgalease_result *env = fpgalease_result_field(lease, "env");
	json_object *process = json_object_object_get(spec, "process");
	struct builder builder = { 0 };

	/* The CDI file that has added the hook has set the variables too. */
	if (!count_of(lease, "boards") && spec_joins(spec, NULL))
		return 0;
	/*
	 * Remove our variables if the image sets them, or an earlier use of the bundle left them.
	 */
	for (size_t i = 0; i < COUNT_OF(ours); i++)
		remove_items(json_object_object_get(process, "env"), sets_variable, ours[i]);
	for (size_t i = 0; process && i < fpgalease_result_count(env); i++) {
		const char *name = fpgalease_result_name(env, i);

		remove_items(json_object_object_get(process, "env"), sets_variable, name);
		if (count_of(lease, "boards"))
			put_variable(&builder, ensure(process, "env", json_type_array), name,
				     text_or(env, name, ""));
	}
	return builder.failed ? error_oom(err) : 0;
}

int spec_grant(json_object *spec, const struct fpgalease_result *lease, struct error *err)
{
	FOR_EACH (board, lease, "boards") {
		FOR_EACH (device, board, "management_devices")
			if (show_device(spec, device, err) < 0)
				return -1;
		FOR_EACH (device, board, "devices")
			if (grant_device(spec, device, err) < 0)
				return -1;
	}
	return set_environment(spec, lease, err);
}

static bool is_fence_hook(json_object *hook, UNUSED const void *data)
{
	return text_equal(spec_hook_kind(hook), HOOK_FENCE);
}

static bool is_allowance_of_node(json_object *rule, const void *node)
{
	static const char *const keys[] = { "type", "major", "minor" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!json_object_equal(json_object_object_get(rule, keys[i]),
				       json_object_object_get(node, keys[i])))
			return false;
	return spec_rule_allows(rule);
}

static void forget_node(json_object *spec, const char *path)
{
	FOR_EACH_ITEM (node, spec_nodes(spec))
		if (is_at(node, path))
			remove_items(spec_rules(spec), is_allowance_of_node, node);
	remove_items(spec_nodes(spec), is_at, path);
}

void spec_forget_lease(json_object *spec)
{
	json_object *hooks =
		json_object_object_get(json_object_object_get(spec, "hooks"), "createRuntime");
	json_object *env = json_object_object_get(json_object_object_get(spec, "process"), "env");

	FOR_EACH_ITEM (hook, hooks) {
		FOR_EACH_ITEM (item, is_fence_hook(hook, NULL) ? json_object_object_get(hook, "env")
							       : NULL) {
			if (sets_variable(item, ADDED_NODE))
				forget_node(spec, document_as_string(item) + sizeof(ADDED_NODE));
			if (sets_variable(item, ADDED_VARIABLE))
				remove_items(env, sets_variable,
					     document_as_string(item) + sizeof(ADDED_VARIABLE));
		}
	}
	remove_items(hooks, is_fence_hook, NULL);
}

static void list_additions(struct builder *builder, json_object *list,
			   const struct fpgalease_result *lease)
{
	const struct fpgalease_result *env = fpgalease_result_field(lease, "env");
	char unnamed[UNNAMED_NODE_SIZE];

	FOR_EACH (board, lease, "boards") {
		FOR_EACH (device, board, "devices") {
			put_variable(builder, list, ADDED_NODE,
				     container_node_path(device, unnamed));
			for (size_t i = 0; container_link_path(device, i); i++)
				put_variable(builder, list, ADDED_NODE,
					     container_link_path(device, i));
		}
		FOR_EACH (device, board, "management_devices")
			if (fpgalease_result_text(device, "path"))
				put_variable(builder, list, ADDED_NODE,
					     text_or(device, "path", ""));
	}
	for (size_t i = 0; i < fpgalease_result_count(env); i++)
		put_variable(builder, list, ADDED_VARIABLE, fpgalease_result_name(env, i));
}

int spec_add_fence(json_object *spec, const struct fence_hook *hook,
		   const struct fpgalease_result *lease, struct error *err)
{
	json_object *hooks =
		ensure(ensure(spec, "hooks", json_type_object), "createRuntime", json_type_array);
	const char *words[] = { RUNTIME_PROGRAM, HOOK_WORD, HOOK_FENCE, hook->root };
	struct builder builder = { 0 };

	/* Ours is the last hook, so that no other can change the device rules after it. */
	json_object *entry = put_object(&builder, hooks, NULL);

	put_string(&builder, entry, "path", hook->program);

	json_object *args = put_list(&builder, entry, "args");

	for (size_t i = 0; i < COUNT_OF(words); i++)
		put_string(&builder, args, NULL, words[i]);
	FOR_EACH (board, lease, "boards")
		put_string(&builder, args, NULL, text_or(board, "id", ""));

	json_object *env = put_list(&builder, entry, "env");

	put_variable(&builder, env, "FPGALEASE_CONFIG", hook->config);
	if (hook->held_lease)
		put_variable(&builder, env, HELD_LEASE_VARIABLE, hook->held_lease);
	list_additions(&builder, env, lease);
	return builder.failed ? error_oom(err) : 0;
}
