/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "util/error.h"

/*
 * Succeeds if only root and the effective user can change what `path` leads to: every directory,
 * link and file on the way is theirs and not writable by others, sticky directories excepted.
 * `what` names the file's purpose for the message. The reason is `untrusted`, or `setting` if the
 * path cannot be followed; errno is ENOENT if the file is missing.
 */
int trust_check(const char *path, const char *what, struct error *err);
