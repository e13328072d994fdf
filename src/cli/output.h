/* SPDX-License-Identifier: Apache-2.0 */
/* Standard output, and files in its place. */
#pragma once

#include "util/error.h"

/* Fills any of descriptors 0 to 2 that is closed, lest the store be opened there and printed on. */
int output_hold_descriptors(void);
int output_print(const char *text, struct error *err);
/* A reader sees the old contents or the new, never a part. Only regular files are replaced. */
int output_replace(const char *path, const char *text, struct error *err);
