/* SPDX-License-Identifier: Apache-2.0 */
#include "util/account.h"

#include <grp.h>
#include <pwd.h>

#define LOOKUP_BUFFER_SIZE (1 << 20) /* a directory's groups can have thousands of members */

int account_find(const char *user, struct account *ret, struct error *err)
{
	char buffer[16384];
	struct passwd entry, *found = NULL;
	uint64_t uid;
	int failure = getpwnam_r(user, &entry, buffer, sizeof(buffer), &found);

	if (!found && text_to_unsigned(user, UINT32_MAX - 1, &uid))
		failure = getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
	if (!found && (failure == 0 || failure == ENOENT || failure == ESRCH))
		return 1;
	if (!found) {
		errno = failure;
		return error_set(err, FPGALEASE_IO, "cannot look up user %s: %m", user);
	}

	for (int room = 32, count = room;; room = count) {
		AUTO_FREE gid_t *groups = calloc(room, sizeof(*groups));

		if (!groups)
			return error_oom(err);
		if (getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) >= 0) {
			*ret = (struct account){ .uid = entry.pw_uid,
						 .gid = entry.pw_gid,
						 .groups = TAKE(groups),
						 .group_count = count };
			TEXT_COPY(ret->name, entry.pw_name);
			return 0;
		}
		if (count <= room)
			return error_oom(err);
	}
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

int account_become(const struct account *account, struct error *err)
{
	if (setgroups(account->group_count, account->groups) < 0 ||
	    setresgid(account->gid, account->gid, account->gid) < 0 ||
	    setresuid(account->uid, account->uid, account->uid) < 0)
		return error_set(err, FPGALEASE_REFUSED, "cannot become user %s: %m; run as root",
				 account->name);
	return 0;
}
