/* SPDX-License-Identifier: Apache-2.0 */
/* For fuzz targets whose parser reads a file. Both functions abort if they fail. */
#pragma once

#include "support/fuzz.h"

/* The process's temporary directory, which is in memory and is removed at exit. */
const char *fuzz_directory(void);
/* Writes a file there, creating its parents. The returned path is valid until the next call. */
const char *fuzz_write(const char *name, const void *data, size_t size);
