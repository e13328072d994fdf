/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/text/table.h"

#include "util/text.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#define GAP 2
#define NARROWEST 5
#define NOTE_INDENT 4

bool terminal_is_capable(int fd)
{
	return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

size_t terminal_width(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : PLAIN_WIDTH;
}

void print_coloured(FILE *out, const char *colour, const char *text)
{
	const char *refused = getenv("NO_COLOR");

	if (colour && !(refused && *refused) && terminal_is_capable(STDOUT_FILENO))
		fprintf(out, "\033[%sm%s\033[0m", colour, text);
	else
		fputs(text, out);
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t characters_in(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += !continues_character(*text);
	return count;
}

/* Returns how many bytes the first `count` characters take, or all of them if there are fewer. */
static size_t bytes_of(const char *text, size_t count)
{
	size_t at = 0;

	while (text[at] && (continues_character(text[at]) || count--))
		at++;
	return at;
}

void print_wrapped(FILE *out, const char *text, size_t column, size_t width)
{
	size_t room = width > column + 20 ? width - column : 20;

	for (;;) {
		size_t length = bytes_of(text, room);
		const char *end = memchr(text, '\n', length);

		if (!end && text[length] && text[length] != '\n')
			end = memrchr(text, ' ', length + 1);
		if (end)
			length = end - text;
		fprintf(out, "%.*s\n", (int)length, text);
		text += length + (text[length] == ' ' || text[length] == '\n');
		if (!*text)
			return;
		fprintf(out, "%*s", (int)column, "");
	}
}

void print_line(FILE *out, const char *format, ...)
{
	char line[8192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_make_printable(line);
	fprintf(out, "%s\n", line);
}

void print_csv(FILE *out, const char *const cells[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char cell[4096];

		TEXT_COPY(cell, cells[i]);
		text_make_printable(cell);

		/* Where the list separator is a semicolon, a spreadsheet splits there too. */
		bool quoted = strpbrk(cell, ",;\"") != NULL, starts = true;

		fputs(quoted ? "\"" : "", out);
		for (const char *at = cell; *at; at++) {
			if (starts && strchr("=+-@", *at))
				fputc('\'', out);
			if (*at == '"')
				fputc('"', out);
			fputc(*at, out);
			starts = *at == ';' || (starts && (*at == ' ' || *at == '"'));
		}
		fprintf(out, "%s%c", quoted ? "\"" : "", i + 1 < count ? ',' : '\n');
	}
}

static size_t column_count(const struct table *table)
{
	size_t count = 0;

	while (count < TABLE_MAX_COLUMNS && table->columns[count].title)
		count++;
	return count;
}

static char *printable_copy(struct table *table, const char *text)
{
	char *copy = strdup(text);

	if (copy)
		text_make_printable(copy);
	else
		table->out_of_memory = true;
	return copy;
}

void table_add(struct table *table, const char *const cells[TABLE_MAX_COLUMNS], const char *colour,
	       const char *note)
{
	struct row *row = APPEND(table->rows, table->row_count);

	if (!row) {
		table->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < column_count(table); i++)
		row->cells[i] = printable_copy(table, cells[i] ?: "-");
	row->colour = colour;
	row->note = note && *note ? printable_copy(table, note) : NULL;
}

/* Makes each column as wide as its text, then narrows the widest until the table fits. */
static void fit(const struct table *table, size_t width, size_t widths[])
{
	size_t count = column_count(table), total = 0;

	for (size_t i = 0; i < count; i++) {
		widths[i] = strlen(table->columns[i].title);
		for (size_t r = 0; r < table->row_count; r++)
			if (characters_in(table->rows[r].cells[i]) > widths[i])
				widths[i] = characters_in(table->rows[r].cells[i]);
		total += widths[i] + (i ? GAP : 0);
	}
	for (bool keeping = true; total > width;) {
		size_t widest = count;

		for (size_t i = 0; i < count; i++)
			if (widths[i] > (keeping ? table->columns[i].keep ?: 9 : NARROWEST) &&
			    (widest == count || widths[i] > widths[widest]))
				widest = i;
		if (widest < count) {
			widths[widest]--;
			total--;
		} else if (keeping) {
			keeping = false;
		} else {
			return;
		}
	}
}

/* Cuts out the middle, because Docker's ids differ at their start and YARN's at their end. */
static void shorten(char *text, size_t width)
{
	size_t length = characters_in(text);

	if (length <= width)
		return;

	char *cut = text + bytes_of(text, (width - 1) / 2);
	const char *tail = text + bytes_of(text, length - width / 2);

	*cut = '~';
	memmove(cut + 1, tail, strlen(tail) + 1);
}

static void print_row(const struct table *table, const struct row *row, const size_t widths[],
		      FILE *out)
{
	size_t owed = 0; /* spaces to print before the next text, so that no line ends in any */

	for (size_t i = 0; i < column_count(table); i++) {
		const struct column *column = &table->columns[i];
		char title[32], *text = row ? row->cells[i] : title;

		TEXT_COPY(title, column->title);
		shorten(text, widths[i]);

		size_t spare = widths[i] - characters_in(text);

		owed += column->right ? spare : 0;
		if (*text) {
			fprintf(out, "%*s", (int)owed, "");
			print_coloured(out,
				       !row               ? BOLD
				       : column->coloured ? row->colour
							  : NULL,
				       text);
			owed = 0;
		}
		owed += (column->right ? 0 : spare) + GAP;
	}
	fputc('\n', out);
}

int table_print(struct table *table, FILE *out, size_t width, struct error *err)
{
	size_t widths[TABLE_MAX_COLUMNS] = { 0 };

	if (!table->out_of_memory) {
		fit(table, width, widths);
		print_row(table, NULL, widths, out);
	}
	for (size_t r = 0; r < table->row_count; r++) {
		struct row *row = &table->rows[r];

		if (!table->out_of_memory)
			print_row(table, row, widths, out);
		if (row->note) {
			fprintf(out, "%*s", NOTE_INDENT, "");
			print_wrapped(out, row->note, NOTE_INDENT, width);
		}
		for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
			free(row->cells[i]);
		free(row->note);
	}
	free(TAKE(table->rows));
	table->row_count = 0;
	return table->out_of_memory ? error_oom(err) : 0;
}
