/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Every section and key of node-resource.ini. Reading, the defaults, the operation `settings`, the
 * man page and the reference in docs/configuration.md all come from this table. After a change to
 * it, run src/commands/table/generate.py.
 */
#pragma once

#include "config/value.h"

#define TYPE_PREFIX "type."
#define BOARD_PREFIX "board."

enum field_kind {
	FIELD_SWITCH, /* bool */
	FIELD_TEXT,   /* char * */
	FIELD_LIST,   /* struct text_list */
	FIELD_OTHER
};

struct key {
	const char *name;
	value_reader *read; /* checks the value, and stores it in the field */
	size_t offset;      /* of the field, in the struct of its section */
	bool in_settings;   /* hooks need it, and every user may see it */
	enum field_kind kind;
	const char *meaning; /* for the manual, in Markdown */
	const char *initial; /* the default, as a file would write it; without one the field is 0 */
	const char *documented; /* the default for the manual, where that is not just `initial` */
};

struct key_section {
	const char *name;
	const struct key *keys; /* the last has no name */
};

extern const struct key fpga_keys[], oci_keys[], type_keys[], board_keys[];
/* The last has no name. */
extern const struct key_section key_sections[];

/* `owner` is the struct config, type_config or board_config that the key's section fills. */
static inline void *key_field(const struct key *key, const void *owner)
{
	return (char *)owner + key->offset;
}
