/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/diagnose.h"

#include "common/bytes.h"
#include "common/words.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "_.-"

struct parser {
	struct board_list *list;
	struct listed_board *board; /* that the lines now describe, or NULL */
	int alias;                  /* of the current block of output, until a row uses it */
	char package[256];
	bool package_follows;
};

/* "acl12" alone on its line, or between dashes. */
static bool read_alias(const char *line, int *ret)
{
	const char *digits = string_after(line + strspn(line, "- "), "acl");
	size_t count = digits ? strspn(digits, DIGITS) : 0;

	if (count < 1 || count > 3 || digits[count + strspn(digits + count, "- ")])
		return false;
	*ret = (int)strtol(digits, NULL, 10);
	return true;
}

/* The old layout names the package once, by its directory of tools. */
static void read_banner(struct parser *parser, const char *line)
{
	const char *from = strstr(line, "Running diagnose from /");
	const char *end = from ? strstr(from, "/linux64/libexec") : NULL;

	if (!end)
		return;
	from = strchr(from, '/');
	if (!STRING_FORMAT(parser->package, "%.*s", (int)(end - from), from))
		parser->package[0] = '\0';
}

bool board_list_admits(const struct board_list *list, const struct listed_board *board)
{
	for (size_t i = 0; i < list->count; i++)
		if ((board->alias != NO_ALIAS && list->boards[i].alias == board->alias) ||
		    strcmp(list->boards[i].name, board->name) == 0)
			return false;
	return list->count < MAX_BOARDS && isalpha((unsigned char)*board->name) &&
	       !board->name[strspn(board->name, NAME_CHARACTERS)];
}

/* "NAME STATUS MODEL (NAME)". A long name runs into the status with no space between. */
static bool read_row(const char *line, struct listed_board *ret)
{
	static const char *const statuses[] = { "Passed", "Failed", "Uninitialized" };
	size_t word = strspn(line, NAME_CHARACTERS);

	for (size_t i = 0; i < LENGTH(statuses); i++) {
		size_t length = strlen(statuses[i]);
		bool joined =
			word > length && strncmp(line + word - length, statuses[i], length) == 0;
		const char *rest =
			joined ? line + word
			       : string_after(line + word + strspn(line + word, " "), statuses[i]);

		if (!rest || (*rest && *rest != ' ') || !isalpha((unsigned char)*line) ||
		    !STRING_FORMAT(ret->name, "%.*s", (int)(joined ? word - length : word), line))
			continue;

		/*
		 * This column holds the model only for these statuses. For the others it holds
		 * advice.
		 */
		const char *suffix = strstr(rest, " (");
		for (const char *later = suffix; later; later = strstr(later + 1, " ("))
			suffix = later;
		rest += strspn(rest, " ");
		if (i == 0)
			STRING_FORMAT(ret->model, "%.*s",
				      (int)(suffix && suffix > rest ? (size_t)(suffix - rest)
								    : strlen(rest)),
				      rest);
		return true;
	}
	return false;
}

static bool read_hex(const char **text, char end, unsigned long max, unsigned long *ret)
{
	char *after;

	if (!isxdigit((unsigned char)**text))
		return false;
	*ret = strtoul(*text, &after, 16);
	*text = after + 1;
	return *ret <= max && (!end || *after == end);
}

/* "bus:slot.func = 02:00.00" or "PCIe b1:00.0". */
static void read_address(const char *line, struct listed_board *board)
{
	const char *marker = strstr(line, "bus:slot.func = ");
	const char *text = marker ? strchr(marker, '=') + 2 : string_after(line, "PCIe ");
	unsigned long bus, slot, function;

	if (text && read_hex(&text, ':', 0xff, &bus) && read_hex(&text, '.', 0x1f, &slot) &&
	    read_hex(&text, '\0', 7, &function))
		STRING_FORMAT(board->address, "%02lx:%02lx.%lx", bus, slot, function);
}

static void read_line(struct parser *parser, const char *line)
{
	struct listed_board board = { .alias = parser->alias };
	struct board_list *list = parser->list;

	if (parser->package_follows) {
		if (*line != '/' || !STRING_FORMAT(parser->package, "%s", line))
			parser->package[0] = '\0';
		parser->package_follows = false;
	} else if (string_after(line, "BSP Install Location:") ||
		   string_after(line, "Package Pat")) {
		parser->package_follows = true;
	} else if (read_alias(line, &parser->alias)) {
		parser->board = NULL;
	} else if (read_row(line, &board)) {
		/*
		 * A second row under one alias describes another board, so the address that follows
		 * is ignored too.
		 */
		parser->board = NULL;
		parser->alias = NO_ALIAS;
		if (board.alias == NO_ALIAS || !board_list_admits(list, &board))
			return;
		STRING_FORMAT(board.package, "%s", parser->package);
		parser->board = &list->boards[list->count++];
		*parser->board = board;
	} else if (parser->board) {
		read_address(line, parser->board);
	} else {
		read_banner(parser, line);
	}
}

void diagnose_parse(const char *output, struct board_list *ret)
{
	struct parser parser = { .list = ret, .alias = NO_ALIAS };
	char raw[512], line[512];

	ret->count = 0;
	while (*(output += strspn(output, " \t\r\n"))) {
		size_t length = strcspn(output, "\r\n");
		size_t kept = length < sizeof(raw) ? length : sizeof(raw) - 1;

		for (size_t i = 0; i < kept; i++)
			raw[i] = output[i] == '\t' ? ' ' : output[i];
		bytes_text((struct bytes){ (const uint8_t *)raw, kept }, line, sizeof(line));
		read_line(&parser, line);
		output += length;
	}
}

bool diagnose_temperature(const char *output, char *ret, size_t size)
{
	const char *marker = strstr(output, "FPGA temperature = ");
	const char *number = marker ? strchr(marker, '=') + 2 : "";
	size_t length = strspn(number, DIGITS);

	if (length && number[length] == '.')
		length += 1 + strspn(number + length + 1, DIGITS);
	return length && string_format(ret, size, "%.*s", (int)length, number);
}
