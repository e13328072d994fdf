/* SPDX-License-Identifier: Apache-2.0 */
/* The host's users. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#include <sys/types.h>

struct account {
	char name[ID_SIZE];
	uid_t uid;
	gid_t gid;
	gid_t *groups; /* gid among them */
	size_t group_count;
	char home[1024];
};

/*
 * By name, else by decimal uid. Returns 1 if there is no such user.
 * Release it with account_done().
 */
int account_find(const char *user, struct account *ret, struct error *err);
/* The same without its groups, which take far longer to find. There is nothing to release. */
int account_find_ids(const char *user, struct account *ret, struct error *err);
int account_find_uid(uid_t uid, struct account *ret, struct error *err);
int account_copy(const struct account *account, struct account *ret, struct error *err);
void account_done(struct account *account);
bool account_in_group(const struct account *account, const char *group);
/* Takes on the account's ids and groups for good. */
int account_become(const struct account *account, struct error *err);
