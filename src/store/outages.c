/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A record is named "board-ID", with % for each / of the id. The format is lines of "KEY VALUE"; a
 * reader passes over keys that it does not know.
 */
#include "store/outages.h"

#include "util/file.h"

#include <fcntl.h>
#include <string.h>

#define DIRECTORY "out-of-service"
#define PREFIX "board-"
#define DRAFT "draft"
#define MAX_RECORD_SIZE 4096

static void replace_all(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

static int open_directory(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool sync_directory(const char *path)
{
	AUTO_CLOSE int dir = open_directory(path);

	return dir >= 0 && fsync(dir) == 0;
}

static bool write_record(const char *state_dir, const char *dir, const char *name,
			 const struct board *board)
{
	char reason[sizeof(board->reason)], text[MAX_RECORD_SIZE], path[PATH_MAX], draft[PATH_MAX];

	TEXT_COPY(reason, board->reason);
	text_make_printable(reason);
	TEXT_FORMAT(text, "drained %d\nquarantined %d\nreason %s\n", board->drained,
		    board->quarantined, reason);
	TEXT_FORMAT(path, "%s/%s", dir, name);
	TEXT_FORMAT(draft, "%s/" DRAFT, dir);
	return file_make_directories(dir, 0700) == 0 && sync_directory(state_dir) &&
	       file_replace(path, text,
			    (struct replacement){ 0600, .sync = true, .draft = draft }) == 0 &&
	       sync_directory(dir);
}

static bool remove_record(const char *path, const char *name)
{
	AUTO_CLOSE int dir = open_directory(path);

	if (dir < 0)
		return errno == ENOENT;
	return (unlinkat(dir, name, 0) == 0 || errno == ENOENT) && fsync(dir) == 0;
}

int outage_save(const char *state_dir, const struct board *board, struct error *err)
{
	char path[PATH_MAX], name[sizeof(PREFIX) + BOARD_ID_SIZE];

	TEXT_FORMAT(path, "%s/" DIRECTORY, state_dir);
	TEXT_FORMAT(name, PREFIX "%s", board->hardware.id);
	replace_all(name, '/', '%');
	if (board->drained || board->quarantined ? write_record(state_dir, path, name, board)
						 : remove_record(path, name))
		return 0;
	return error_raise(err, REASON_FILE, "check that its disk has room and can be written",
			   "cannot change %s/%s: %m", path, name);
}

static void parse_record(char *text, struct board *board)
{
	for (char *value; (value = strsep(&text, "\n"));) {
		const char *key = strsep(&value, " ");

		if (text_equal(key, "drained"))
			board->drained = text_equal(value, "1");
		if (text_equal(key, "quarantined"))
			board->quarantined = text_equal(value, "1");
		if (text_equal(key, "reason"))
			TEXT_COPY(board->reason, value);
	}
	text_make_printable(board->reason);
	if (!board->drained && !board->quarantined) {
		board->drained = true;
		TEXT_COPY(board->reason, "its record in " DIRECTORY "/ is damaged");
	}
}

static int read_record(const char *dir, const char *name, struct board_list *list,
		       struct error *err)
{
	char path[PATH_MAX], text[MAX_RECORD_SIZE], id[BOARD_ID_SIZE];

	if (!text_starts_with(name, PREFIX) || !TEXT_COPY(id, name + strlen(PREFIX)))
		return 0;
	replace_all(id, '%', '/');
	if (!hardware_is_id(id))
		return 0;
	TEXT_FORMAT(path, "%s/%s", dir, name);
	if (file_read_small(path, text, sizeof(text)) < 0)
		return error_raise(err, REASON_FILE, "remove it, and drain that board again",
				   "cannot read %s: %m", path);

	struct board *board = APPEND(list->items, list->count);

	if (!board)
		return error_oom(err);
	TEXT_COPY(board->hardware.id, id);
	parse_record(text, board);
	return 0;
}

static int cannot_list(const char *path, struct error *err)
{
	return error_raise(err, REASON_FILE, "check its disk, and try again", "cannot read %s: %m",
			   path);
}

int outage_list(const char *state_dir, struct board_list *ret, struct error *err)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/" DIRECTORY, state_dir);

	AUTO_CLOSEDIR DIR *dir = opendir(path);

	if (!dir)
		return errno == ENOENT ? 0 : cannot_list(path, err);
	for (;;) {
		errno = 0;

		const struct dirent *entry = readdir(dir);

		if (!entry)
			return errno ? cannot_list(path, err) : 0;
		if (read_record(path, entry->d_name, ret, err) < 0)
			return -1;
	}
}
