/* SPDX-License-Identifier: Apache-2.0 */
/* Tables and lines for people to read. Control characters in a table's cells are replaced. */
#pragma once

#include "util/error.h"

#define PLAIN_WIDTH 80
#define TABLE_MAX_COLUMNS 9

#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define YELLOW "33"
#define CYAN "36"

/* Whether `fd` is a terminal that understands escape sequences. */
bool terminal_is_capable(int fd);
/* Returns PLAIN_WIDTH if `fd` is not a terminal. */
size_t terminal_width(int fd);
/* Uses the colour only if standard output is a capable terminal and $NO_COLOR is unset or empty. */
void print_coloured(FILE *out, const char *colour, const char *text);
/*
 * Prints text on a line that has reached `column`. It wraps at `width`, indents each further line
 * to `column`, and ends with a newline.
 */
void print_wrapped(FILE *out, const char *text, size_t column, size_t width);
/* Prints one line, with its control characters replaced. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Prints one row of CSV, escaped so that no spreadsheet takes a cell for a formula. NULL is empty.
 */
void print_csv(FILE *out, const char *const cells[], size_t count);

struct column {
	const char *title;
	bool right, coloured;
	size_t keep; /* it is cut below this width only when no other column can be cut */
};

struct row {
	char *cells[TABLE_MAX_COLUMNS];
	const char *colour;
	char *note;
};

struct table {
	struct column columns[TABLE_MAX_COLUMNS]; /* up to the first that has no title */
	struct row *rows;
	size_t row_count;
	bool out_of_memory;
};

/* A NULL cell shows as "-". The note, if any, goes on lines of its own beneath the row. */
void table_add(struct table *table, const char *const cells[TABLE_MAX_COLUMNS], const char *colour,
	       const char *note);
#define CELLS(...) ((const char *const[TABLE_MAX_COLUMNS]){ __VA_ARGS__ })
/* Cuts the middle out of cells as needed to fit `width`, and releases the rows. */
int table_print(struct table *table, FILE *out, size_t width, struct error *err);
