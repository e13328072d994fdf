/* SPDX-License-Identifier: Apache-2.0 */
#include "store/files.h"

#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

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

/* Whole or not at all, with `mode` whatever the umask, and never the file that was there. */
static int make_anew(const char *path, mode_t mode, const char *text, struct error *err)
{
	char draft[PATH_MAX];

	TEXT_FORMAT(draft, "%s.draft", path);

	AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	if (fd >= 0 && fchmod(fd, mode) == 0 && file_write_all(fd, text, strlen(text)) == 0 &&
	    rename(draft, path) == 0)
		return 0;
	error_fill(err, FPGALEASE_IO,
		   "cannot make %s: %m; check that its disk has room and can be written", path);
	unlink(draft);
	return -1;
}

/* Only for a store that is known to be absent or empty: it is replaced. */
static int start_store(const char *store, const struct files *files, struct error *err)
{
	char log[PATH_MAX], aside[PATH_MAX];
	struct stat st;

	if (stat(store, &st) < 0 ? errno != ENOENT : st.st_size > 0)
		return error_set(err, FPGALEASE_IO, "cannot look at the store %s; try again",
				 store);
	/* The log of a store that was emptied or moved aside. SQLite would delete it. */
	TEXT_FORMAT(aside, "%s.kept-wal", store);
	if (files->of[FILE_LOG].st_size)
		rename(name(store, FILE_LOG, log), aside);
	return make_anew(store, 0644, "", err);
}

/*
 * Calls that are still connected have locks on the old files, and an index of the old log, so
 * neither is used again. Everyone may read the store, but not its index, where a reader's lock
 * could stall root: SQLite gives it the store's mode unless it finds one with something in it.
 */
int files_provide(const char *store, struct files *files, struct error *err)
{
	bool has_store = files->of[FILE_STORE].st_size > 0;
	char path[PATH_MAX];

	if (has_store && files->of[FILE_LOG].st_ino && files->of[FILE_INDEX].st_ino)
		return 0;
	if (make_anew(name(store, FILE_INDEX, path), 0600, "new", err) < 0 ||
	    (!has_store && start_store(store, files, err) < 0))
		return -1;
	files_look(store, files);
	return 0;
}
