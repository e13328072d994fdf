/* SPDX-License-Identifier: Apache-2.0 */
/* The sections, and the keys of each. */
#pragma once

#include "config/ini.h"

/* Applies a section to `config`. Relative names start from `directory`. */
int keys_read_section(struct config *config, const char *directory, struct ini_section *section,
		      struct error *err);
