/* SPDX-License-Identifier: Apache-2.0 */
/*
 * From a file's bytes to its sections and keys: decode.c makes text of them, normalise.c
 * rewrites that in the few forms that iniparser reads faithfully, and ini.c has it read them.
 */
#pragma once

#include "config/config.h"

#define INI_KEY_SIZE 64
#define INI_SECTION_SIZE (TYPE_NAME_SIZE + 16)

struct ini_entry {
	char key[INI_KEY_SIZE]; /* in lower case */
	char *value;            /* with its quotes, without a comment that a space sets apart */
	unsigned int line;
	unsigned int pieces;      /* lines that the value takes in the normalised text */
	bool comment_lists_items; /* as in "244:0 ; 245:1" */
};

struct ini_section {
	char name[INI_SECTION_SIZE]; /* as the file spells it */
	unsigned int line;
	struct ini_entry *entries;
	size_t entry_count;
};

struct ini {
	uint64_t stamp;
	struct ini_section *sections;
	size_t section_count;
};

/* Fills a zeroed `ini`. Release it with ini_done(), after a failure too. */
int ini_read(const char *path, const char *bytes, size_t size, struct ini *ini, struct error *err);
void ini_done(struct ini *ini);

/* Text whose only line break is \n. The caller frees *ret. */
int ini_decode(const char *path, const char *bytes, size_t size, char **ret, struct error *err);

/*
 * Notes each section's and key's spelling and line in `ini`, and writes the values to `out`: in
 * pieces short enough for iniparser, named KEY/LINE/PIECE so that no key replaces another, and with
 * %XX for every byte that it would act on. Changes `text`.
 */
int ini_normalise(const char *path, char *text, struct ini *ini, FILE *out, struct error *err);
