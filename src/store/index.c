/* SPDX-License-Identifier: Apache-2.0 */
#include "store/index.h"

#include "util/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#define CONNECTED_BYTE 128 /* of the -shm file: each connection has a shared lock on it */
#define MAX_KEPT 64
#define BRIEF_MS 100 /* beneath a longer call, the files may well have been changed by hand */

struct note {
	char boot_id[BOOT_ID_SIZE];
	struct {
		int64_t device, inode, size, seconds, nanoseconds;
	} files[FILE_COUNT];
	unsigned char index_header[48];
};

/*
 * Closing any descriptor of a file drops all of the process's POSIX locks on it, and SQLite's are
 * such. So ours stay open for as long as any thread has a store open.
 */
static struct {
	pthread_mutex_t mutex;
	unsigned int stores;
	int kept[MAX_KEPT];
	size_t kept_count;
} process = { PTHREAD_MUTEX_INITIALIZER };

static bool take_note(const struct store *store, const struct files *files, struct note *note)
{
	memset(note, 0, sizeof(*note));
	for (int i = 0; i < FILE_COUNT; i++) {
		const struct stat *st = &files->of[i];

		if (!st->st_ino)
			return false;
		note->files[i] =
			(__typeof__(note->files[i])){ st->st_dev, st->st_ino, st->st_size,
						      st->st_ctim.tv_sec, st->st_ctim.tv_nsec };
	}
	TEXT_COPY(note->boot_id, store->boot_id);
	return pread(store->index, note->index_header, sizeof(note->index_header), 0) ==
	       sizeof(note->index_header);
}

static void set_lock(const struct store *store, short type)
{
	struct flock byte = { .l_type = type, .l_start = CONNECTED_BYTE, .l_len = 1 };

	if (store->index >= 0)
		fcntl(store->index, F_OFD_SETLK, &byte);
}

void index_hold(struct store *store)
{
	struct note now, left;
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s-shm", store->path);
	pthread_mutex_lock(&process.mutex);
	process.stores++;
	store->index = process.kept_count < MAX_KEPT ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (store->index >= 0)
		process.kept[process.kept_count++] = store->index;
	pthread_mutex_unlock(&process.mutex);
	store->indexed = true;
	store->opened_ms = clock_boot_ms();

	/* The note is all that the file of locks holds. */
	if (take_note(store, &store->files, &now) &&
	    pread(store->write_lock, &left, sizeof(left), 0) == sizeof(left) &&
	    memcmp(&now, &left, sizeof(now)) == 0)
		set_lock(store, F_RDLCK);
}

void index_let_go(struct store *store)
{
	set_lock(store, F_UNLCK);
}

void index_leave(struct store *store)
{
	struct files files;
	struct note note;

	files_look(store->path, &files);
	if (store->troubled || clock_boot_ms() - store->opened_ms > BRIEF_MS ||
	    !files_are_same(&store->files, &files) || !take_note(store, &files, &note))
		memset(&note, 0, sizeof(note));
	/* If this fails, the old note no longer fits the files, or is still true. */
	TEMP_FAILURE_RETRY(pwrite(store->write_lock, &note, sizeof(note), 0));

	pthread_mutex_lock(&process.mutex);
	if (--process.stores == 0)
		while (process.kept_count)
			close(process.kept[--process.kept_count]);
	pthread_mutex_unlock(&process.mutex);
}
