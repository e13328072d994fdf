/* SPDX-License-Identifier: Apache-2.0 */
#include "util/trust.h"

#include "util/text.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define MAX_LINKS 40

static const char *objection(const char *path, const struct stat *st, bool last)
{
	if (st->st_uid != 0 && st->st_uid != geteuid())
		return "belongs to another user";
	if (S_ISLNK(st->st_mode) || (S_ISDIR(st->st_mode) && (st->st_mode & S_ISVTX) && !last))
		return NULL;
	if (st->st_mode & S_IWOTH)
		return "is writable by everyone";
	if ((st->st_mode & S_IWGRP) && st->st_gid != 0)
		return "is writable by its group";
	/* With an access control list, the group's bits are the most that any entry grants. */
	if ((st->st_mode & S_IWGRP) && lgetxattr(path, "system.posix_acl_access", NULL, 0) > 0)
		return "may be writable through its access control list";
	return NULL;
}

/* Puts the target of the link `walked` in its place at the front of `rest`. */
static bool follow_link(char *walked, char rest[PATH_MAX])
{
	char target[PATH_MAX];
	ssize_t length = readlink(walked, target, sizeof(target) - 1);

	if (length <= 0)
		return false;
	target[length] = '\0';
	*(target[0] == '/' ? walked : strrchr(walked, '/')) = '\0';
	errno = ENAMETOOLONG;
	return TEXT_APPEND(target, "%s", rest) && text_copy(rest, PATH_MAX, target);
}

int trust_check(const char *path, const char *what, struct error *err)
{
	char walked[PATH_MAX] = "", rest[PATH_MAX] = "";
	int links = 0;

	errno = ENAMETOOLONG;
	if ((path[0] != '/' && !getcwd(rest, sizeof(rest))) || !TEXT_APPEND(rest, "/%s", path))
		goto unreadable;
	for (;;) {
		const char *name = rest + strspn(rest, "/");
		size_t length = strcspn(name, "/");
		struct stat st;

		if (length == 0)
			return 0;
		errno = ENAMETOOLONG;
		if (!TEXT_APPEND(walked, "/%.*s", (int)length, name) || lstat(walked, &st) < 0)
			goto unreadable;
		TEXT_COPY(rest, name + length);

		const char *why = objection(walked, &st, !rest[strspn(rest, "/")]);

		if (why) {
			errno = EPERM;
			return error_raise(err, REASON_UNTRUSTED,
					   "use a place that only root can change, or run chown "
					   "root and chmod go-w on it",
					   "%s %s is not trusted: %s %s", what, path, walked, why);
		}
		errno = ELOOP;
		if (S_ISLNK(st.st_mode) && (++links > MAX_LINKS || !follow_link(walked, rest)))
			goto unreadable;
	}
unreadable:
	return error_raise(err, REASON_SETTING, NULL, "cannot find %s %s: %m", what, path);
}
