/* SPDX-License-Identifier: Apache-2.0 */
#include "store/locks.h"

#include "util/file.h"
#include "util/text.h"
#include "util/trust.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

int locks_prepare(const char *state_dir, struct error *err)
{
	if (trust_check(state_dir, "state_dir", err) == 0)
		return 0;
	if (errno != ENOENT && errno != ENOTDIR)
		return -1;
	if (file_make_directories(state_dir, 0755) < 0)
		return error_raise(err, REASON_FILE, "choose a writable place",
				   "cannot make state_dir %s: %m", state_dir);
	return trust_check(state_dir, "state_dir", err);
}

int locks_open(const char *state_dir, struct error *err)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/locks", state_dir);

	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return error_raise(err, REASON_FILE,
				   "check that its disk has room and can be written",
				   "cannot open %s: %m", path);
	return fd;
}

void lock_name_token(int64_t token, char name[TOKEN_NAME_SIZE])
{
	text_format(name, TOKEN_NAME_SIZE, "%" PRId64, token);
}

static struct flock byte_of(enum lock_kind kind, const char *name, short type)
{
	return (struct flock){ .l_type = type,
			       .l_whence = SEEK_SET,
			       .l_start = (off_t)kind << 58 | (off_t)(text_hash(name) >> 6),
			       .l_len = 1 };
}

bool lock_try(int locks, enum lock_kind kind, const char *name, bool shared)
{
	struct flock byte = byte_of(kind, name, shared ? F_RDLCK : F_WRLCK);

	return fcntl(locks, F_OFD_SETLK, &byte) == 0;
}

int lock_wait(int locks, enum lock_kind kind, const char *name)
{
	struct flock byte = byte_of(kind, name, F_WRLCK);

	return TEMP_FAILURE_RETRY(fcntl(locks, F_OFD_SETLKW, &byte));
}

void lock_drop(int locks, enum lock_kind kind, const char *name)
{
	struct flock byte = byte_of(kind, name, F_UNLCK);

	fcntl(locks, F_OFD_SETLK, &byte);
}

bool lock_is_held(int locks, enum lock_kind kind, const char *name)
{
	struct flock byte = byte_of(kind, name, F_WRLCK);

	return fcntl(locks, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}
