/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/name.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Resolves as much of the path as exists, and tidies the rest. */
static void resolve(const char *path, char ret[PATH_MAX])
{
	char copy[PATH_MAX], next[PATH_MAX];

	if (realpath(path, ret))
		return;
	if (*path == '/' || !getcwd(ret, PATH_MAX))
		text_copy(ret, PATH_MAX, "/");
	TEXT_COPY(copy, path);
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (!*part || text_equal(part, "."))
			continue;
		TEXT_FORMAT(next, "%s/%s", text_equal(ret, "/") ? "" : ret, part);
		if (!realpath(next, ret))
			text_copy(ret, PATH_MAX, next);
	}
}

void name_state_root(const char *given, const char *runtime, char ret[PATH_MAX])
{
	const char *session = getenv("XDG_RUNTIME_DIR");
	char path[PATH_MAX] = "/run/runc";

	if (!given && strstr(basename(runtime), "crun"))
		TEXT_FORMAT(path, "%s/crun", session && *session ? session : "/run");
	resolve(given ? given : path, ret);
}

void name_lease(const char *scope, const char *id, char ret[ID_SIZE])
{
	/*
	 * Only root and its engines choose these texts, so the hash need not resist deliberate
	 * collisions.
	 */
	uint64_t hash = text_hash(scope) * 0x9e3779b97f4a7c15 + text_hash(id);
	char stem[200];

	TEXT_FORMAT(stem, "%s%s", isalnum((unsigned char)*id) ? "" : "c", id);
	for (char *at = stem; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_.+-", *at))
			*at = '_';
	text_format(ret, ID_SIZE, "%s.%012" PRIx64, stem, (hash ^ hash >> 48) & 0xffffffffffff);
}
