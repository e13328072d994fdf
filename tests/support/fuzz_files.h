/* SPDX-License-Identifier: Apache-2.0 */
/* For fuzz targets whose parser reads a file. Both functions abort if they fail. */
#pragma once

#include "support/fuzz.h"

/* One for the process, in memory, and removed at exit. */
const char *fuzz_directory(void);
/* Writes a file beneath it, with the directories on the way. The path lasts until the next call. */
const char *fuzz_write(const char *name, const void *data, size_t size);
