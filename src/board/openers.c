/* SPDX-License-Identifier: Apache-2.0 */
#include "board/openers.h"

#include "board/contents.h"
#include "board/members.h"
#include "node/leases.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct scan {
	struct session *session;
	int64_t token;
	struct opener_list *found;
	const char *cgroup;        /* if set, only its processes count, and root's do too */
	const struct lease *lease; /* if set, only root's processes that may be its own count */
	pid_t pid;                 /* the process that is being looked at */
	uid_t uid;
};

void opener_list_done(struct opener_list *list)
{
	free(TAKE(list->items));
	list->count = 0;
}

static const struct opener *find_opener(const struct opener_list *openers,
					const struct board *board)
{
	EACH (opener, *openers)
		if (text_equal(opener->board, board->hardware.id))
			return opener;
	return NULL;
}

static int note_open_device(const struct scan *scan, const struct device *device)
{
	EACH (board, scan->session->boards) {
		if (board->lease != scan->token || !hardware_has_device(&board->hardware, device) ||
		    find_opener(scan->found, board))
			continue;

		struct opener *opener = APPEND(scan->found->items, scan->found->count);

		if (!opener)
			return -1;
		*opener = (struct opener){ .pid = scan->pid, .uid = scan->uid };
		TEXT_COPY(opener->board, board->hardware.id);
	}
	return 0;
}

/* Leaves *ret NULL if the process has just ended, or even root may not look into it. */
static int open_in_proc(pid_t pid, const char *name, DIR **ret)
{
	char path[64];

	TEXT_FORMAT(path, "/proc/%d/%s", pid, name);
	*ret = opendir(path);
	return *ret || errno == ENOENT || errno == ESRCH || errno == EACCES ? 0 : -1;
}

/* `name` is a directory of links to files: "fd" or "map_files". */
static int scan_links(const struct scan *scan, pid_t thread, const char *name)
{
	AUTO_CLOSEDIR DIR *links = NULL;
	struct statx st;

	if (open_in_proc(thread, name, &links) < 0)
		return -1;
	for (struct dirent *link; links && (link = readdir(links));) {
		/* Without DONT_SYNC, a file on a dead NFS server would hang this call. */
		if (statx(dirfd(links), link->d_name, AT_STATX_DONT_SYNC, STATX_TYPE, &st) < 0 ||
		    !(S_ISCHR(st.stx_mode) || S_ISBLK(st.stx_mode)))
			continue;

		struct device device = { S_ISBLK(st.stx_mode) ? 'b' : 'c', st.stx_rdev_major,
					 st.stx_rdev_minor };

		if (note_open_device(scan, &device) < 0)
			return -1;
	}
	return 0;
}

/* The next entry that is a process or thread id, or 0. */
static pid_t next_id(DIR *dir)
{
	uint64_t id;

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (text_to_unsigned(entry->d_name, INT32_MAX, &id))
			return (pid_t)id;
	return 0;
}

/* Threads share their descriptors, unless one has unshared them or the first one has exited. */
static int scan_process(const struct scan *scan)
{
	AUTO_CLOSEDIR DIR *threads = NULL;

	if (open_in_proc(scan->pid, "task", &threads) < 0)
		return -1;
	for (pid_t thread, scanned = 0; (thread = next_id(threads));) {
		if (scanned && syscall(SYS_kcmp, scanned, thread, KCMP_FILES, 0, 0) == 0)
			continue;
		if (scan_links(scan, thread, "fd") < 0 || scan_links(scan, thread, "map_files") < 0)
			return -1;
		scanned = thread;
	}
	return 0;
}

static bool is_of_interest(const struct scan *scan, const struct stat *st)
{
	char path[CGROUP_PATH_SIZE];
	struct error gone;

	if (scan->lease)
		return st->st_uid == 0 && members_may_include(scan->session, scan->lease, scan->pid,
							      (st->st_ctime + INT64_C(1)) * 1000);
	if (!scan->cgroup)
		return st->st_uid != 0;
	return cgroup_of_process(&scan->session->hierarchy, scan->pid, path, &gone) == 0 &&
	       cgroup_is_within(path, scan->cgroup);
}

static int scan_processes(struct scan *scan)
{
	AUTO_CLOSEDIR DIR *proc = opendir("/proc");
	char name[16];
	struct stat st;

	if (!proc)
		return -1;
	while ((scan->pid = next_id(proc))) {
		TEXT_FORMAT(name, "%d", scan->pid);
		if (fstatat(dirfd(proc), name, &st, 0) < 0 || !is_of_interest(scan, &st))
			continue;
		scan->uid = st.st_uid;
		if (scan_process(scan) < 0)
			return -1;
	}
	return 0;
}

static bool needs_marking(const struct scan *scan, const struct board *board)
{
	return board->lease == scan->token && find_opener(scan->found, board) &&
	       (!board->contents.dirty || *board->contents.last_user);
}

static int mark_used(const struct scan *scan)
{
	struct session *session = scan->session;
	bool any = false;

	EACH (board, session->boards)
		any |= needs_marking(scan, board);
	if (!any)
		return 0;
	if (session_begin(session, STORE_WRITE_DURABLY) < 0)
		return -1;
	EACH (board, session->boards) {
		if (needs_marking(scan, board)) {
			contents_mark_used_by_stranger(&board->contents);
			store_save_board(session->store, board);
		}
	}
	return session_end(session, 0);
}

static int cannot_scan(struct error *err)
{
	return error_raise(err, errno == ENOMEM ? REASON_RESOURCES : REASON_FILE,
			   "check the limits on open files and memory",
			   "cannot look in /proc for processes that have a board open: %m");
}

int openers_scan(struct session *session, int64_t token, struct opener_list *ret)
{
	struct scan scan = { session, token, ret };

	opener_list_done(ret);
	if (!lease_has_boards(session, token))
		return 0;
	if (scan_processes(&scan) < 0)
		return cannot_scan(session->err);
	return mark_used(&scan);
}

bool openers_are_in(struct session *session, int64_t token, const char *cgroup)
{
	CLEANUP(opener_list_done) struct opener_list found = { 0 };

	return lease_has_boards(session, token) &&
	       (!cgroup_is_within(cgroup, session->hierarchy.mount) ||
		scan_processes(&(struct scan){ session, token, &found, cgroup }) < 0 ||
		found.count);
}

bool openers_have_left(struct session *session, const struct lease *lease, struct error *why)
{
	CLEANUP(opener_list_done) struct opener_list found = { 0 };

	if (!lease->started_at || !lease_has_boards(session, lease->token))
		return false;
	if (scan_processes(&(struct scan){ session, lease->token, &found, .lease = lease }) < 0) {
		cannot_scan(why);
		return true;
	}
	if (found.count)
		error_record(why, REASON_BOARD_OPEN, "end that process",
			     "board %s stays with the lease %s, since root's process %d, which "
			     "may have come from that lease, has it open",
			     found.items->board, lease->container, found.items->pid);
	return found.count;
}

int openers_check(const struct opener_list *openers, const struct board *board, struct error *err)
{
	const struct opener *opener = find_opener(openers, board);

	if (opener && err)
		error_record(err, REASON_BOARD_OPEN, "end that process, or use --wait",
			     "board %s is open in process %d of uid %u, which does not hold it",
			     opener->board, opener->pid, opener->uid);
	return opener ? -1 : 0;
}
