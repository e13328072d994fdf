/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a first node-resource.ini, and never replaces one that somebody has edited. */
#pragma once

#include "util/error.h"

/* FPGALEASE_REFUSED unless there is nothing at `path`, or only the sample as it was installed. */
int config_check_unedited(const char *path, struct error *err);
/* Makes that check, and puts the whole file in place at once, with mode 644. */
int config_write(const char *path, const char *text, struct error *err);
