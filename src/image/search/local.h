/* SPDX-License-Identifier: Apache-2.0 */
/* Taking an image from a file on this node: a repository's, or a user's own. */
#pragma once

#include "image/cache/file_version.h"
#include "image/search/expected.h"
#include "image/search/file_name.h"
#include "image/search/search.h"

enum {
	CHANGED = 100 /* the file changed while it was read, so it must be read again */
};

struct local_file {
	const char *path, *extension;
	const struct account *reader; /* whose rights it is read with; NULL: ours */
	bool from_user;
};

/* An open file, with the versions that it and its sums had when it was opened. */
struct file_state {
	int fd;
	struct stat st;
	char key[RECORD_KEY_SIZE]; /* of its record */
	char version[FILE_VERSION_SIZE], sums[2 * FILE_VERSION_SIZE + 8];
};

int local_take(const struct search *search, const struct local_file *file, struct image *ret,
	       struct error *err);
/* The same for the query's `file`. */
int user_file_search(const struct search *search, struct image *ret, struct error *err);

/* Reads the file's record, and tells whether that is about the bytes which the file has now. */
bool local_is_known(const struct config *config, const struct file_state *state,
		    struct record *record);
/* The record of a repository's file. False if it was never cached, or has changed since. */
bool local_known_record(const struct config *config, const char *path, const struct stat *st,
			struct record *ret);
/* Reads the sums beside the file, and their signature if keys are set. */
int local_read_sums_files(const struct config *config, const struct local_file *file,
			  struct sums_files *ret, struct error *err);
/* Reads the small file `name` beside it. `ret` is left alone if there is none. */
int local_read_beside(const struct local_file *file, const char *name, size_t limit,
		      struct blob *ret, struct error *err);
/* Describes errno as a failure to read `path`, which is the file or lies beside it. */
int local_unreadable(const struct local_file *file, const char *path, struct error *err);
