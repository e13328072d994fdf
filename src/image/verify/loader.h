/* SPDX-License-Identifier: Apache-2.0 */
/* Libraries that cost too much to load for every request. */
#pragma once

#include "util/error.h"

/* For a list of functions written as X(name) X(name)…: a table's members, and their names. */
#define LOADER_MEMBER(name) __typeof__(name) *(name);
#define LOADER_NAME(name) #name,

struct library {
	const char *soname, *package;
	const char *const *names; /* ending in NULL */
	void *table;              /* a structure with a function pointer for each name, in order */
	bool (*start)(void);      /* called once, or NULL */
	bool loaded;
};

/* Fills the table, once. The library stays for the life of the process. */
int library_load(struct library *library, struct error *err);
