/* SPDX-License-Identifier: Apache-2.0 */
/* Writing a command's result to standard output or to a file. */
#pragma once

#include "util/error.h"

/*
 * Occupies any of descriptors 0 to 2 that is closed. Otherwise the store could be opened as one of
 * them, and our messages would be written into it.
 */
int output_hold_descriptors(void);
int output_print(const char *text, struct error *err);
/* A reader sees the old contents or the new, never a part. Only regular files are replaced. */
int output_replace(const char *path, const char *text, struct error *err);
