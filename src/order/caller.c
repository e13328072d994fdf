/* SPDX-License-Identifier: Apache-2.0 */
#include "order/caller.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

uid_t caller_uid(const struct session *session)
{
	return session->caller->account ? session->caller->account->uid : 0;
}

static bool is_executor(const struct session *session)
{
	const char *group = session->config->executor_group;

	return group && account_in_group(session->caller->account, group);
}

/*
 * Checks that the caller may act for `name`, which must not be root, and gives its uid. Leaves *uid
 * as it is for a name that has no account.
 */
static int check_acting_for(struct session *session, const char *name, uid_t *uid)
{
	const struct account *caller = session->caller->account;
	struct account account;

	if (!name || text_equal(name, caller->name))
		return 0;

	int found = account_find_ids(name, &account, session->err);

	if (found < 0)
		return -1;
	if (!is_executor(session) && (found > 0 || account.uid != caller->uid))
		return error_raise(session->err, REASON_PRIVILEGE,
				   "only members of executor_group may", "%s may not act for %s",
				   caller->name, name);
	if (found == 0 && account.uid == 0)
		return error_raise(session->err, REASON_PRIVILEGE, "only root may",
				   "%s may not act for root", caller->name);
	if (found == 0)
		*uid = account.uid;
	return 0;
}

/*
 * The caller's path may lead elsewhere a moment later, so the order goes on with the kernel's name
 * for the directory that was checked. The entry point serves one call, so one buffer does.
 */
static bool pin_cgroup(struct order *order, uid_t caller, uid_t tenant)
{
	static char pinned[CGROUP_PATH_SIZE];
	AUTO_CLOSE int dir = open(order->cgroup, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char link[40];
	struct statfs fs;
	struct stat st, named;

	if (dir < 0 || fstat(dir, &st) < 0 || (st.st_uid != caller && st.st_uid != tenant) ||
	    fstatfs(dir, &fs) < 0 ||
	    (fs.f_type != CGROUP_SUPER_MAGIC && fs.f_type != CGROUP2_SUPER_MAGIC))
		return false;
	TEXT_FORMAT(link, "/proc/self/fd/%d", dir);

	ssize_t length = readlink(link, pinned, sizeof(pinned) - 1);

	pinned[length < 0 ? 0 : length] = '\0';
	/* A name from another mount namespace means something else here. */
	if (lstat(pinned, &named) < 0 || named.st_dev != st.st_dev || named.st_ino != st.st_ino)
		return false;
	order->cgroup = pinned;
	return true;
}

int caller_check_order(struct session *session, struct order *order)
{
	const struct account *caller = session->caller->account;

	if (!caller)
		return 0;

	uid_t tenant = caller->uid;

	/* If an executor gives --account, --user is only a label, so it may even be "root". */
	bool only_a_name = order->account && is_executor(session);

	if ((!only_a_name && check_acting_for(session, order->user, &tenant) < 0) ||
	    check_acting_for(session, order->account, &tenant) < 0)
		return -1;
	/* Quotas go by name, so a uid or an alias must not make a second user of the caller. */
	if (!is_executor(session))
		order->user = caller->name;
	if (order->process.pid && !process_belongs_to(&order->process, caller->uid) &&
	    !process_belongs_to(&order->process, tenant))
		return error_raise(session->err, REASON_PRIVILEGE,
				   "a caller can fence only its own processes",
				   "process %d is not %s's", order->process.pid, caller->name);
	if (order->runner.pid && !process_belongs_to(&order->runner, caller->uid) &&
	    !process_belongs_to(&order->runner, tenant))
		return error_raise(session->err, REASON_PRIVILEGE,
				   "a lease can depend only on its caller's own process",
				   "process %d is not %s's", order->runner.pid, caller->name);
	if (order->cgroup && (!is_executor(session) || !pin_cgroup(order, caller->uid, tenant)))
		return error_raise(session->err, REASON_PRIVILEGE,
				   "that takes a member of executor_group, and an existing cgroup "
				   "that it or its user owns",
				   "%s may not fence the cgroup %s", caller->name, order->cgroup);
	if (order->start_timeout_ms > session->config->start_timeout_ms && !is_executor(session))
		order->start_timeout_ms = session->config->start_timeout_ms;
	return 0;
}

int caller_check_owner(struct session *session, const char *container, int64_t owner,
		       const char *user)
{
	const struct account *caller = session->caller->account;

	if (!caller || owner == caller->uid || (owner != 0 && is_executor(session)))
		return 0;
	return error_raise(session->err, REASON_PRIVILEGE, "a caller can use only its own leases",
			   "the lease %s%s%s is not %s's", container, *user ? " of " : "", user,
			   caller->name);
}

int caller_find_reader(struct session *session, const char *user, const char *account,
		       struct account *ret)
{
	const struct account *caller = session->caller->account;
	const char *name = account ? account : user && *user ? user : caller ? caller->name : NULL;
	int found = name ? account_find(name, ret, session->err) : 0;

	if (found > 0)
		return error_raise(
			session->err, REASON_PRIVILEGE, "name one with --account",
			"an image is read with its user's rights, and this node has no user %s",
			name);
	if (found == 0 && name && caller && ret->uid == 0)
		return error_raise(session->err, REASON_PRIVILEGE, "name another with --account",
				   "%s may not have files read as root", caller->name);
	if (found == 0 && caller && ret->uid == caller->uid) {
		account_done(ret);
		return account_copy(caller, ret, session->err);
	}
	return found < 0 ? -1 : !name;
}
