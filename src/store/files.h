/* SPDX-License-Identifier: Apache-2.0 */
/* The store's three files, which an operator may remove or empty at any moment. */
#pragma once

#include "util/error.h"

#include <sys/stat.h>

#define CHECK_THE_DISK "check that its disk has room and can be written"

enum {
	FILE_STORE,
	FILE_LOG,
	FILE_INDEX,
	FILE_COUNT
};

/* All zero for one that is absent. */
struct files {
	struct stat of[FILE_COUNT];
};

void files_look(const char *store, struct files *ret);
/* Whether a connection that was made to `before` still writes where others read. */
bool files_are_same(const struct files *before, const struct files *now);
/* Under the write lock. Calls that are connected will find that their files were replaced. */
int files_replace_index(const char *store, struct error *err);
/* Under the write lock: makes what SQLite needs before it connects. Keeps *files up to date. */
int files_provide(const char *store, struct files *files, struct error *err);
