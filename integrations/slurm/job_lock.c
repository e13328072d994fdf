/* SPDX-License-Identifier: Apache-2.0 */
/* One empty file serves every job, two bytes for each, so there is nothing to clean up. */
#include "slurm/job_lock.h"

#include "util/text.h"

#include <fcntl.h>
#include <limits.h>

enum byte {
	BYTE_TURN,
	BYTE_BOARDS,
	BYTES_PER_JOB
};

static struct flock range(uint32_t job, enum byte byte, short type)
{
	return (struct flock){ .l_type = type,
			       .l_whence = SEEK_SET,
			       .l_start = (off_t)job * BYTES_PER_JOB + byte,
			       .l_len = 1 };
}

static int set(int fd, uint32_t job, enum byte byte, short type)
{
	struct flock lock = range(job, byte, type);

	return fcntl(fd, F_OFD_SETLK, &lock);
}

static int cannot_lock(struct error *err)
{
	return error_raise(err, REASON_FILE, "try again", "cannot lock the job's lease: %m");
}

int job_lock_open(const char *node, struct error *err)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "/run/fpgalease-slurm-%s.lock", node);

	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return error_raise(err, REASON_FILE, "slurmd must run as root",
				   "cannot open %s: %m", path);
	return fd;
}

int job_lock_take_turn(int fd, uint32_t job, struct error *err)
{
	if (set(fd, job, BYTE_TURN, F_WRLCK) == 0)
		return 0;
	return errno == EAGAIN || errno == EACCES ? 1 : cannot_lock(err);
}

void job_lock_end_turn(int fd, uint32_t job)
{
	set(fd, job, BYTE_TURN, F_UNLCK);
}

int job_lock_use_boards(int fd, uint32_t job, struct error *err)
{
	return set(fd, job, BYTE_BOARDS, F_RDLCK) < 0 ? cannot_lock(err) : 0;
}

void job_lock_leave_boards(int fd, uint32_t job)
{
	set(fd, job, BYTE_BOARDS, F_UNLCK);
}

bool job_lock_has_other_users(int fd, uint32_t job)
{
	struct flock lock = range(job, BYTE_BOARDS, F_WRLCK);

	return fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}
