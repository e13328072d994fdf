/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/spec.h"

#include <string.h>
#include <strings.h>

#define MAX_NAMED_BOARDS 1024

/* Parents come before their children, which name them by index. */
static const struct part {
	const char *key;
	int parent;
	enum json_type type;
} parts[] = {
	{ "process", -1, json_type_object },  { "linux", -1, json_type_object },
	{ "hooks", -1, json_type_object },    { "annotations", -1, json_type_object },
	{ "resources", 1, json_type_object }, { "env", 0, json_type_array },
	{ "devices", 1, json_type_array },    { "createRuntime", 2, json_type_array },
	{ "devices", 4, json_type_array },
};

/* runc takes "Hooks" for "hooks" and crun does not, so one of them would miss our edits. */
static const char *find_lookalike(json_object *object, const char *key)
{
	struct json_object_iter field;

	json_object_object_foreachC(object, field)
	{
		if (strcasecmp(field.key, key) == 0 && !text_equal(field.key, key))
			return field.key;
	}
	return NULL;
}

int spec_check(json_object *spec, struct error *err)
{
	json_object *found[COUNT_OF(parts)] = { 0 };

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const struct part *part = &parts[i];
		json_object *parent = part->parent < 0 ? spec : found[part->parent];
		const char *lookalike = parent ? find_lookalike(parent, part->key) : NULL;

		if (lookalike)
			return error_raise(err, REASON_ARGUMENT, REMEDY("write \"%s\"", part->key),
					   "runtimes disagree on the key \"%s\"", lookalike);
		found[i] = json_object_object_get(parent, part->key);
		if (found[i] && !json_object_is_type(found[i], part->type))
			return error_raise(err, REASON_ARGUMENT, "correct it",
					   "\"%s\" is not an %s", part->key,
					   json_type_to_name(part->type));
	}
	return 0;
}

static const char *find_variable(json_object *spec, const char *name)
{
	json_object *process = json_object_object_get(spec, "process");
	const char *value = NULL;

	FOR_EACH_ITEM (item, json_object_object_get(process, "env")) {
		const char *entry = document_as_string(item);

		if (entry && text_starts_with(entry, name) && entry[strlen(name)] == '=')
			value = entry + strlen(name) + 1;
	}
	return value;
}

/* An annotation wins even when it is empty, which is how to silence an image's variable. */
static int find_setting(json_object *spec, const char *annotation, const char *variable,
			const char **ret, struct error *err)
{
	json_object *annotations = json_object_object_get(spec, "annotations");
	json_object *value = annotation ? json_object_object_get(annotations, annotation) : NULL;
	const char *text = value      ? document_as_string(value)
			   : variable ? find_variable(spec, variable)
				      : NULL;

	if (value && !text)
		return error_raise(err, REASON_ARGUMENT, "write it as a string",
				   "the annotation %s is not plain text", annotation);
	*ret = text && *text ? text : NULL;
	return 0;
}

static int read_tags(json_object *spec, struct wish *wish, struct error *err)
{
	static const char prefix[] = "fpgalease.tag.";
	json_object *annotations = json_object_object_get(spec, "annotations");
	json_object_iter entry;

	if (!annotations)
		return 0;
	json_object_object_foreachC(annotations, entry)
	{
		const char *value;
		char tag[2 * ID_SIZE]; /* longer than a valid tag, so one that is cut is refused */

		if (!text_starts_with(entry.key, prefix))
			continue;
		if (find_setting(spec, entry.key, NULL, &value, err) < 0)
			return -1;
		TEXT_FORMAT(tag, "%s=%s", entry.key + strlen(prefix), value ?: "");
		if (value && !text_list_add(&wish->tags, tag))
			return error_oom(err);
	}
	return 0;
}

static const char *hook_word(json_object *hook, size_t index)
{
	json_object *args = json_object_object_get(hook, "args");

	return index < document_count(args)
		       ? document_as_string(json_object_array_get_idx(args, index))
		       : NULL;
}

const char *spec_hook_kind(json_object *hook)
{
	if (text_equal(hook_word(hook, 0), RUNTIME_PROGRAM) &&
	    text_equal(hook_word(hook, 1), HOOK_WORD))
		return hook_word(hook, 2);
	return NULL;
}

bool spec_joins(json_object *spec, const char *lease)
{
	json_object *hooks = json_object_object_get(spec, "hooks");

	FOR_EACH_ITEM (hook, json_object_object_get(hooks, "createRuntime"))
		if (text_equal(spec_hook_kind(hook), HOOK_JOIN) &&
		    (!lease || text_equal(hook_word(hook, 3), lease)))
			return true;
	return false;
}

static int read_hooks(json_object *spec, struct wish *wish, struct error *err)
{
	json_object *hooks = json_object_object_get(spec, "hooks");

	FOR_EACH_ITEM (hook, json_object_object_get(hooks, "createRuntime")) {
		const char *kind = spec_hook_kind(hook), *board = hook_word(hook, 3);

		wish->wrapped |= text_equal(kind, HOOK_FENCE);
		if (!text_equal(kind, HOOK_LEASE) || !board || text_list_has(&wish->boards, board))
			continue;
		if (wish->boards.count == MAX_NAMED_BOARDS)
			return error_raise(err, REASON_TOO_LARGE, "ask for fewer",
					   "more than %d boards are named", MAX_NAMED_BOARDS);
		if (!text_list_add(&wish->boards, board))
			return error_oom(err);
	}
	return 0;
}

/* Kubernetes gives a pod's annotations to its sandbox too, which starts first and runs nothing. */
static bool is_pod_sandbox(json_object *spec)
{
	json_object *annotations = json_object_object_get(spec, "annotations");

	return text_equal(document_string(annotations, "io.kubernetes.cri.container-type"),
			  "sandbox") ||
	       text_equal(document_string(annotations, "io.kubernetes.cri-o.ContainerType"),
			  "sandbox");
}

int spec_read_wish(json_object *spec, bool allow_env, struct wish *ret, struct error *err)
{
	const char *unheard = allow_env ? NULL : find_variable(spec, "FPGALEASE_REQUEST");

	*ret = (struct wish){ 0 };
	if (is_pod_sandbox(spec))
		return read_hooks(spec, ret, err);
	if (find_setting(spec, "fpgalease.request", allow_env ? "FPGALEASE_REQUEST" : NULL,
			 &ret->request, err) < 0 ||
	    find_setting(spec, "fpgalease.wait", allow_env ? "FPGALEASE_WAIT" : NULL, &ret->wait,
			 err) < 0 ||
	    find_setting(spec, "fpgalease.where", allow_env ? "FPGALEASE_WHERE" : NULL, &ret->where,
			 err) < 0 ||
	    find_setting(spec, "fpgalease.whole-card", NULL, &ret->whole_card, err) < 0 ||
	    find_setting(spec, "fpgalease.lease", NULL, &ret->held_lease, err) < 0 ||
	    find_setting(spec, NULL, allow_env ? IP_VARIABLE : NULL, &ret->ip, err) < 0 ||
	    read_tags(spec, ret, err) < 0 || read_hooks(spec, ret, err) < 0)
		return -1;
	if (ret->held_lease && (ret->request || ret->boards.count))
		return error_raise(err, REASON_ARGUMENT,
				   "leave one out; an empty fpgalease.request silences an image's "
				   "FPGALEASE_REQUEST",
				   "a container cannot both join a lease and ask for boards");
	ret->ignored_env = unheard && *unheard && !ret->request && !ret->held_lease;
	return 0;
}

void wish_done(struct wish *wish)
{
	text_list_done(&wish->boards);
	text_list_done(&wish->tags);
}

static bool has_number(json_object *entry, const char *key, const struct fpgalease_result *device)
{
	json_object *number = document_field(entry, key, json_type_int);

	return number &&
	       json_object_get_int64(number) == (int64_t)fpgalease_result_number(device, key);
}

bool spec_names_device(json_object *entry, const struct fpgalease_result *device)
{
	const char *type = document_string(entry, "type");

	/* "u" is the unbuffered character device of mknod(1). */
	return field_is(device, "kind", text_equal(type, "u") ? "c" : type) &&
	       has_number(entry, "major", device) && has_number(entry, "minor", device);
}

bool spec_rule_allows(json_object *rule)
{
	return json_object_get_boolean(json_object_object_get(rule, "allow"));
}

json_object *spec_nodes(json_object *spec)
{
	return json_object_object_get(json_object_object_get(spec, "linux"), "devices");
}

json_object *spec_rules(json_object *spec)
{
	json_object *platform = json_object_object_get(spec, "linux");

	return json_object_object_get(json_object_object_get(platform, "resources"), "devices");
}
