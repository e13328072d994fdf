/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Small text files in the type's state_dir: what a plugin keeps from one operation to the next.
 * A name may hold a board id; its slashes are stored as '%'.
 */
#pragma once

#include "common/base.h"

/* False, with `text` empty, if there is no such memo or it does not fit. */
bool memo_read(const struct fpgalease_host *host, const char *name, char *text, size_t size);
/*
 * Readers see the old text or the new, never a part. Both return a plugin status, and do nothing
 * where the host has no state_dir.
 */
int memo_write(const struct fpgalease_host *host, const char *name, const char *text);
int memo_remove(const struct fpgalease_host *host, const char *name);
