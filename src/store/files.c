/* SPDX-License-Identifier: Apache-2.0 */
#include "store/files.h"

#include "store/store.h"

#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/statvfs.h>

static const char *name(const char *store, int which, char path[PATH_MAX])
{
	static const char *const suffixes[] = { "", "-wal", "-shm" };

	text_format(path, PATH_MAX, "%s%s", store, suffixes[which]);
	return path;
}

void files_look(const char *store, struct files *ret)
{
	char path[PATH_MAX];

	for (int i = 0; i < FILE_COUNT; i++)
		if (stat(name(store, i, path), &ret->of[i]) < 0)
			ret->of[i] = (struct stat){ 0 };
}

bool files_are_same(const struct files *before, const struct files *now)
{
	for (int i = 0; i < FILE_COUNT; i++)
		if (before->of[i].st_ino != now->of[i].st_ino)
			return false;
	return now->of[FILE_STORE].st_size > 0;
}

static int make_anew(const char *path, mode_t mode, const char *text, struct error *err)
{
	char draft[PATH_MAX];

	TEXT_FORMAT(draft, "%s.draft", path);
	if (file_replace(path, text, (struct replacement){ .mode = mode, .draft = draft }) < 0)
		return error_raise(err, REASON_STORE, CHECK_THE_DISK, "cannot make %s: %m", path);
	return 0;
}

/* Only for a store that is known to be absent or empty: it is replaced. */
static int start_store(const char *store, const struct files *files, struct error *err)
{
	char log[PATH_MAX], aside[PATH_MAX];
	struct stat st;

	if (stat(store, &st) < 0 ? errno != ENOENT : st.st_size > 0)
		return error_raise(err, REASON_STORE, "try again", "cannot look at the store %s",
				   store);
	/* The log of a store that was emptied or moved aside. SQLite would delete it. */
	TEXT_FORMAT(aside, "%s.kept-wal", store);
	if (files->of[FILE_LOG].st_size)
		rename(name(store, FILE_LOG, log), aside);
	return make_anew(store, 0644, "", err);
}

/*
 * Everyone may read the store, but not its index, where a reader's lock could stall root. SQLite
 * gives the index the store's mode, unless it finds one with something in it.
 */
int files_replace_index(const char *store, struct error *err)
{
	char path[PATH_MAX];

	return make_anew(name(store, FILE_INDEX, path), 0600, "new", err);
}

/* If any file is lost the index is replaced, since connected calls have locks on the old one. */
int files_provide(const char *store, struct files *files, struct error *err)
{
	bool has_store = files->of[FILE_STORE].st_size > 0;

	if (has_store && files->of[FILE_LOG].st_ino && files->of[FILE_INDEX].st_ino)
		return 0;
	if (files_replace_index(store, err) < 0 ||
	    (!has_store && start_store(store, files, err) < 0))
		return -1;
	files_look(store, files);
	return 0;
}

const char *store_disk_problem(const char *state_dir)
{
	const uint64_t one_request = 64 << 10;
	struct statvfs disk;

	if (statvfs(state_dir, &disk) < 0)
		return NULL;
	if (disk.f_flag & ST_RDONLY)
		return "the disk of state_dir is read-only";
	if ((disk.f_blocks && (uint64_t)disk.f_bfree * disk.f_frsize < one_request) ||
	    (disk.f_files && !disk.f_ffree))
		return "the disk of state_dir is full";
	return NULL;
}
