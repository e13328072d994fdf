/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "config/ini.h"
#include "config/table.h"

/* Gives `config` its defaults, and then the file's values. Relative paths start at `directory`. */
int keys_read(struct config *config, const char *directory, struct ini *ini, struct error *err);
/* Frees the texts and lists that these keys have stored in `owner`. */
void keys_free_fields(const struct key *keys, void *owner);
