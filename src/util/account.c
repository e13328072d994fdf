/* SPDX-License-Identifier: Apache-2.0 */
#include "util/account.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#define LOOKUP_BUFFER_SIZE (1 << 20) /* a directory's groups can have thousands of members */

static int add_groups(struct account *account, struct error *err)
{
	for (int room = 32, count = room;; room = count) {
		AUTO_FREE gid_t *groups = calloc(room, sizeof(*groups));

		if (!groups)
			return error_oom(err);
		if (getgrouplist(account->name, account->gid, groups, &count) >= 0) {
			account->groups = TAKE(groups);
			account->group_count = count;
			return 0;
		}
		if (count <= room)
			return error_oom(err);
	}
}

/* Looks up `name`, or `uid` if that is NULL. Leaves out the groups. */
static int look_up(const char *name, uid_t uid, struct account *ret, struct error *err)
{
	char buffer[16384];
	struct passwd entry, *found = NULL;
	int failure = name ? getpwnam_r(name, &entry, buffer, sizeof(buffer), &found)
			   : getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);

	if (!found && (failure == 0 || failure == ENOENT || failure == ESRCH))
		return 1;
	if (!found) {
		errno = failure;
		return error_raise(
			err, REASON_SERVICE, "check the user database with getent passwd",
			"cannot look up %s%s: %m", name ? "user " : "a uid", name ? name : "");
	}
	*ret = (struct account){ .uid = entry.pw_uid, .gid = entry.pw_gid };
	TEXT_COPY(ret->name, entry.pw_name);
	TEXT_COPY(ret->home, entry.pw_dir);
	return 0;
}

int account_find_ids(const char *user, struct account *ret, struct error *err)
{
	int result = look_up(user, 0, ret, err);
	uint64_t uid;

	if (result > 0 && text_to_unsigned(user, UINT32_MAX - 1, &uid))
		return look_up(NULL, uid, ret, err);
	return result;
}

int account_find(const char *user, struct account *ret, struct error *err)
{
	return account_find_ids(user, ret, err) ?: add_groups(ret, err);
}

int account_find_uid(uid_t uid, struct account *ret, struct error *err)
{
	return look_up(NULL, uid, ret, err) ?: add_groups(ret, err);
}

void account_done(struct account *account)
{
	free(TAKE(account->groups));
	account->group_count = 0;
}

bool account_in_group(const struct account *account, const char *group)
{
	AUTO_FREE char *buffer = malloc(LOOKUP_BUFFER_SIZE);
	struct group entry, *found = NULL;
	uint64_t gid;

	if (buffer && getgrnam_r(group, &entry, buffer, LOOKUP_BUFFER_SIZE, &found) == 0 && found)
		gid = entry.gr_gid;
	else if (!text_to_unsigned(group, UINT32_MAX, &gid))
		return false;
	for (size_t i = 0; i < account->group_count; i++)
		if (account->groups[i] == gid)
			return true;
	return false;
}

int account_copy(const struct account *account, struct account *ret, struct error *err)
{
	gid_t *groups = calloc(account->group_count, sizeof(*groups));

	if (!groups)
		return error_oom(err);
	*ret = *account;
	ret->groups = memcpy(groups, account->groups, account->group_count * sizeof(*groups));
	return 0;
}

int account_become(const struct account *account, struct error *err)
{
	if (setgroups(account->group_count, account->groups) < 0 ||
	    setresgid(account->gid, account->gid, account->gid) < 0 ||
	    setresuid(account->uid, account->uid, account->uid) < 0)
		return error_raise(err, REASON_PRIVILEGE, "run as root",
				   "cannot become user %s: %m", account->name);
	return 0;
}
