/* SPDX-License-Identifier: Apache-2.0 */
#include "output.h"

#include "common/words.h"

#include <fnmatch.h>
#include <string.h>

#define LINE_SIZE 256

/* Takes the next line off `rest`, without the blanks around it. A carriage return ends one too. */
static bool take_line(const char **rest, char line[LINE_SIZE])
{
	const char *start = *rest + strspn(*rest, " \t\r\n");
	size_t length = strcspn(start, "\r\n");

	*rest = start + length;
	while (length && strchr(" \t", start[length - 1]))
		length--;
	string_format(line, LINE_SIZE, "%.*s", (int)(length < LINE_SIZE ? length : LINE_SIZE),
		      start);
	return length;
}

/* The rest of a line whose first word is `word`, or NULL. */
static const char *after_word(const char *line, const char *word)
{
	const char *rest = string_after(line, word);

	return rest && (!*rest || *rest == ' ') ? rest + strspn(rest, " ") : NULL;
}

size_t output_find_fpga(const char *output, int index, struct fpga *ret)
{
	struct fpga chip = { 0 };
	char line[LINE_SIZE];
	size_t count = 0;
	long place = -1;

	while (take_line(&output, line)) {
		const char *value;
		uint64_t idcode;

		if ((value = after_word(line, "index"))) {
			place = strtol(value, NULL, 10);
			chip = (struct fpga){ 0 };
		} else if ((value = after_word(line, "idcode")) &&
			   string_to_number(value, &idcode)) {
			chip.idcode = idcode;
		} else if ((value = after_word(line, "manufacturer"))) {
			STRING_FORMAT(chip.maker, "%s", value);
		} else if ((value = after_word(line, "family"))) {
			STRING_FORMAT(chip.family, "%s", value);
		} else if ((value = after_word(line, "model")) && chip.idcode &&
			   (index < 0 || place == index)) {
			STRING_FORMAT(chip.model, "%s", value);
			*ret = chip;
			count++;
		}
	}
	return count;
}

bool output_look_up(const char *output, const char *name, char value[NAME_SIZE])
{
	char line[LINE_SIZE];

	while (take_line(&output, line)) {
		const char *rest = after_word(line, name);

		if (rest)
			return string_format(value, NAME_SIZE, "%.*s", (int)strcspn(rest, " "),
					     rest);
	}
	return false;
}

/* Newer releases print "Read: VALUE checksum: SUM" as an error, and 0.10 prints "SUM VALUE". */
static bool shows_user_code(const char *output, const char *errors, uint32_t user_code)
{
	char line[LINE_SIZE], expected[64];

	STRING_FORMAT(expected, "Read: 0x%08x ", user_code);
	if (strstr(errors, expected))
		return true;
	STRING_FORMAT(expected, "+([0-9a-f]) %04x", user_code);
	while (take_line(&output, line))
		if (fnmatch(expected, line, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

/*
 * After loading a Gowin part, the tool reads its user code and expects the image's checksum there.
 * It reports a failure if the designer chose another code, although the load has succeeded.
 */
bool output_shows_sent(const char *output, const char *errors, uint32_t user_code)
{
	bool code_matches = user_code && shows_user_code(output, errors, user_code);
	char line[LINE_SIZE];

	if (strstr(output, "FAIL"))
		return false;
	while (take_line(&errors, line)) {
		bool about_code =
			strstr(line, "CRC check : FAIL") || strstr(line, "SRAM Flash: FAIL");

		if ((strstr(line, "FAIL") || strstr(line, "Fail")) && !(about_code && code_matches))
			return false;
	}
	while (take_line(&output, line))
		if (strcmp(line, "Done") == 0)
			return true;
	return false;
}

bool output_shows_other_part(const char *errors, uint32_t *idcode)
{
	static const char words[] = " hardware requires 0x";
	const char *found = strstr(errors, words);

	if (found)
		*idcode = strtoul(found + strlen(words), NULL, 16);
	return found;
}

bool output_shows_done_low(const char *output)
{
	char line[LINE_SIZE];

	while (take_line(&output, line))
		if (after_word(line, "ir:") && strstr(line, " done 0"))
			return true;
	return false;
}
