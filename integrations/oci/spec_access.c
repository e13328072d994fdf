/* SPDX-License-Identifier: Apache-2.0 */
/* What in a spec would keep a container from a board, even with the board's node and rule added. */
#include "oci/spec.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define ANY (-1)

static int64_t number_in(json_object *rule, const char *key)
{
	json_object *number = document_field(rule, key, json_type_int);

	return number ? json_object_get_int64(number) : ANY;
}

static bool is_for_all(json_object *rule)
{
	const char *type = document_string(rule, "type");

	return !type || !*type || text_equal(type, "a");
}

static bool matches(json_object *rule, const char *key, const struct fpgalease_result *device)
{
	return number_in(rule, key) == ANY ||
	       number_in(rule, key) == (int64_t)fpgalease_result_number(device, key);
}

static bool is_wildcard_over(json_object *rule, const struct fpgalease_result *device)
{
	if (number_in(rule, "major") != ANY && number_in(rule, "minor") != ANY)
		return false;
	return !device || (field_is(device, "kind", document_string(rule, "type")) &&
			   matches(rule, "major", device) && matches(rule, "minor", device));
}

bool spec_allows_all(json_object *spec)
{
	bool all = false;

	FOR_EACH_ITEM (rule, spec_rules(spec))
		if (is_for_all(rule))
			all = spec_rule_allows(rule);
	return all;
}

json_object *spec_wildcard_denial(json_object *spec, const struct fpgalease_result *device)
{
	json_object *found = NULL;

	FOR_EACH_ITEM (rule, spec_rules(spec)) {
		if (is_for_all(rule))
			found = NULL;
		else if (!spec_rule_allows(rule) && is_wildcard_over(rule, device))
			found = rule;
	}
	return spec_allows_all(spec) ? found : NULL;
}

static int check_rules(json_object *spec, const char *path, const struct fpgalease_result *device,
		       struct error *err)
{
	json_object *rule = spec_wildcard_denial(spec, device);

	if (!rule)
		return 0;
	return error_raise(err, REASON_CONFLICT,
			   "leave that rule out: the fence closes the other boards",
			   "the container's device rules allow everything and then have %.200s, "
			   "from which no runtime can except its board's node %s",
			   document_text(rule) ?: "a denial", path);
}

static bool is_node_at(const char *path, const struct fpgalease_result *device, struct stat *st)
{
	return stat(path, st) == 0 &&
	       st->st_rdev == makedev(fpgalease_result_number(device, "major"),
				      fpgalease_result_number(device, "minor"));
}

bool spec_has_user_namespace(json_object *spec)
{
	json_object *platform = json_object_object_get(spec, "linux");

	FOR_EACH_ITEM (item, json_object_object_get(platform, "namespaces"))
		if (text_equal(document_string(item, "type"), "user"))
			return true;
	return false;
}

/* A node made inside a user namespace would not work, so runtimes mount the host's there. */
static int check_user_namespace(const char *path, const struct fpgalease_result *device,
				struct error *err)
{
	struct stat st;

	if (is_node_at(path, device, &st) && (st.st_mode & 0006) == 0006)
		return 0;
	return error_raise(err, REASON_MISSING,
			   "give it mode 0666, or run the container without a user namespace",
			   "a container with a user namespace gets the host's own node %s, which "
			   "is missing or closed to other users",
			   path);
}

static bool is_bind(json_object *mount)
{
	FOR_EACH_ITEM (option, json_object_object_get(mount, "options"))
		if (text_has_word("bind,rbind", document_as_string(option) ?: ""))
			return true;
	return text_equal(document_string(mount, "type"), "bind");
}

/* Returns the last mount that covers `path`, and in *rest the part of `path` beneath it. */
static json_object *find_mount(json_object *spec, const char *path, const char **rest)
{
	json_object *found = NULL;

	FOR_EACH_ITEM (mount, json_object_object_get(spec, "mounts")) {
		const char *place = document_string(mount, "destination") ?: "";
		size_t length = strlen(place);

		while (length && place[length - 1] == '/')
			length--;
		if (length && strncmp(path, place, length) == 0 &&
		    (!path[length] || path[length] == '/')) {
			found = mount;
			*rest = path + length;
		}
	}
	return found;
}

static bool is_open_to(json_object *user, const struct stat *st)
{
	int64_t uid = json_object_get_int64(json_object_object_get(user, "uid"));
	bool in_group = json_object_get_int64(json_object_object_get(user, "gid")) == st->st_gid;

	FOR_EACH_ITEM (gid, json_object_object_get(user, "additionalGids"))
		in_group |= json_object_get_int64(gid) == st->st_gid;
	return uid == 0 || (st->st_mode >> (uid == st->st_uid ? 6 : in_group ? 3 : 0) & 6) == 6;
}

/*
 * A runtime keeps a node that exists in a mounted folder. It makes none if /dev is mounted, and in
 * a folder beneath /dev it would make one on the host.
 */
static int check_mounts(json_object *spec, const char *path, const struct fpgalease_result *device,
			struct error *err)
{
	json_object *user = json_object_object_get(json_object_object_get(spec, "process"), "user");
	const char *rest = "";
	json_object *mount = find_mount(spec, path, &rest);
	char theirs[PATH_MAX];
	struct stat st;

	if (!is_bind(mount))
		return 0;
	TEXT_FORMAT(theirs, "%s%s", document_string(mount, "source") ?: "", rest);

	bool exists = is_node_at(theirs, device, &st);

	if (exists ? is_open_to(user, &st) : !text_starts_with(path, "/dev/"))
		return 0;
	return error_raise(
		err, REASON_MISSING,
		exists ? "leave that mount out, or add the container's user to the node's group"
		       : "leave that mount out, or make the node on the host",
		"the container mounts %.200s, so it gets the host's own node %.200s, which is %s",
		document_string(mount, "destination"), theirs,
		exists ? "closed to its user" : "missing");
}

int spec_check_access(json_object *spec, const struct fpgalease_result *lease, struct error *err)
{
	char unnamed[UNNAMED_NODE_SIZE];

	FOR_EACH (board, lease, "boards") {
		FOR_EACH (device, board, "devices") {
			const char *path = container_node_path(device, unnamed);

			if (check_rules(spec, path, device, err) < 0 ||
			    (spec_has_user_namespace(spec) &&
			     check_user_namespace(path, device, err) < 0) ||
			    check_mounts(spec, path, device, err) < 0)
				return -1;
		}
	}
	return 0;
}
