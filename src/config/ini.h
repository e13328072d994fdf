/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reads the sections, keys and values of node-resource.ini and of the credentials file. decode.c
 * turns the bytes into text. lines.c notes the line of each section and key, and sets aside the
 * values that iniparser would misread. ini.c has iniparser read the rest.
 */
#pragma once

#include "util/error.h"

#define INI_KEY_SIZE 64

struct ini_format {
	size_t max_sections, max_keys; /* the keys are counted in each section */
	const char *sections_are;      /* what to call them when there are too many */
	/*
	 * No message quotes the file, and keys may come before the first heading. A value is all
	 * the rest of its line, since only the reader of its key can tell a comment from a
	 * password.
	 */
	bool holds_secrets;
};

struct ini_entry {
	char *key;   /* in lower case */
	char *value; /* with its quotes, without a comment that a space sets apart */
	unsigned int line;
	bool set_aside;           /* iniparser does not get to see it */
	bool comment_lists_items; /* as in "244:0 ; 245:1" */
};

/* Sections and keys that are repeated are all listed, so that the caller can refuse them. */
struct ini_section {
	char *name; /* as the file spells it; NULL for the keys before the first heading */
	unsigned int line;
	bool set_aside;
	struct ini_entry *entries;
	size_t entry_count;
};

struct ini {
	char *text; /* every name and value points into it */
	size_t size;
	uint64_t hash;
	struct ini_section *sections;
	size_t section_count;
};

/* Fills a zeroed `ini`. Release it with ini_done(), after a failure too. */
int ini_read(const char *path, const char *bytes, size_t size, const struct ini_format *format,
	     struct ini *ini, struct error *err);
void ini_done(struct ini *ini);

/* Gives text whose only line break is \n. The caller frees *ret. */
int ini_decode(const char *path, const char *bytes, size_t size, char **ret, struct error *err);

/* Lists the sections and keys of ini->text, and copies the lines that are for iniparser to `out`.
 */
int ini_scan_lines(const char *path, const struct ini_format *format, struct ini *ini, FILE *out,
		   struct error *err);
