/* SPDX-License-Identifier: Apache-2.0 */
#include "output.h"

#include "common/words.h"

#include <string.h>

#define LINE_SIZE 256

/* Takes the next line off `rest`, without the blanks around it. A progress bar's returns end lines.
 */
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

bool output_shows_sent(const char *output, const char *errors)
{
	char line[LINE_SIZE];

	if (strstr(output, "FAIL") || strstr(errors, "FAIL") || strstr(errors, "Fail"))
		return false;
	while (take_line(&output, line))
		if (strcmp(line, "Done") == 0)
			return true;
	return false;
}

bool output_shows_done_low(const char *output)
{
	char line[LINE_SIZE];

	while (take_line(&output, line))
		if (after_word(line, "ir:") && strstr(line, " done 0"))
			return true;
	return false;
}
