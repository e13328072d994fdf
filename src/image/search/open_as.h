/* SPDX-License-Identifier: Apache-2.0 */
/* Opening a user's file with that user's rights. */
#pragma once

#include "util/account.h"

#include <sys/stat.h>

/*
 * open_regular() with the rights of `account` and no others; NULL means ours. It changes the
 * process's ids for a moment, so only a job's child may call it.
 */
int open_as(const struct account *account, const char *path, struct stat *st);
