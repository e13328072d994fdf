/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The pass that comes before iniparser, which gives no line numbers, lets a repeated key replace
 * the first, and misreads these forms:
 *   - a line of more than 1,024 bytes, and KEY: VALUE;
 *   - quotes and backslashes, which each of its releases treats differently;
 *   - a ; or # within a word, and a comment that ends in a backslash;
 *   - a list that goes on in the next line.
 */
#include "config/ini.h"
#include "config/lookalike.h"
#include "config/syntax.h"
#include "util/text.h"

#include <string.h>

#define SHORT_LINE 500 /* iniparser's 1,024 bytes must also hold SECTION:KEY */

struct pass {
	struct place at;
	const struct ini_format *format;
	struct ini *ini;
	FILE *out;

	/* The last key, whose value the next line may continue. */
	struct ini_entry *entry;
	char *value_end;
	size_t indent;
	bool ends_in_word; /* its \ touches a word */
	enum {
		CLOSED,
		OPEN_LIST, /* empty so far, or ending in , or + */
		OPEN_BACKSLASH
	} wrap;
};

static bool is_short_and_plain(const char *text)
{
	for (size_t i = 0; text[i]; i++)
		if (i == SHORT_LINE || (text[i] < ' ' && text[i] != '\t') ||
		    (unsigned char)text[i] > '~' || strchr("\"'\\", text[i]))
			return false;
	return true;
}

static bool iniparser_reads_line(const struct pass *pass, const char *line, const char *separator)
{
	const char *comment = line + strcspn(line, ";#"), *last = comment - 1;

	if (*separator != '=' || !is_short_and_plain(line))
		return false;
	if (*comment && (pass->format->holds_secrets || !syntax_among(*last, BLANKS) ||
			 syntax_only_items(comment + 1)))
		return false;
	while (syntax_among(*last, BLANKS))
		last--;
	return !syntax_among(*last, "=,+");
}

/* A ; or # with no blank before it may be part of the value, which only the key's reader knows. */
static void cut_comment(struct ini_entry *entry, char *value)
{
	char *marker = syntax_find_marker(value, value);

	while (marker && marker > value && !syntax_among(marker[-1], BLANKS))
		marker = syntax_find_marker(value, marker + 1);
	if (!marker)
		return;
	entry->comment_lists_items |= *marker == ';' && syntax_only_items(marker + 1);
	*marker = '\0';
}

/* Moves one line's part of a value up to the parts before it, with a space between if `gap`. */
static int add_to_value(struct pass *pass, char *part, bool gap, struct error *err)
{
	part += strspn(part, BLANKS);
	cut_comment(pass->entry, part);
	part = syntax_trim(part);

	char *end = part + strlen(part);

	if (lookalike_check(&pass->at, part, err) < 0)
		return -1;
	/* A comma after a ; or # may belong to a comment, so it does not continue the value. */
	bool open = end == part || (syntax_among(end[-1], ",+") && !syntax_find_marker(part, part));

	pass->wrap = open ? OPEN_LIST : CLOSED;
	if (end > part && end[-1] == '\\') {
		pass->wrap = OPEN_BACKSLASH;
		pass->ends_in_word = end - 1 > part && !syntax_among(end[-2], BLANKS ",+");
		*--end = '\0';
	}
	if (gap)
		*pass->value_end++ = ' ';
	memmove(pass->value_end, part, end - part + 1);
	pass->value_end += end - part;
	return 0;
}

/* The = or : after a key, or NULL if the line does not start with one. */
static char *find_separator(char *line)
{
	char *after = line + strspn(line, LETTERS DIGITS "_.-");

	if (!syntax_among(*line, LETTERS "_") || syntax_scheme_length(line))
		return NULL;
	after += strspn(after, BLANKS);
	return syntax_among(*after, "=:") ? after : NULL;
}

static bool continues_value(const struct pass *pass, char *line, size_t indent)
{
	const char *separator = find_separator(line);
	bool deeper = indent > pass->indent;

	if (pass->wrap == OPEN_BACKSLASH)
		return deeper || (!separator && *line != '[');
	if (pass->wrap == CLOSED || *line == '[')
		return false;
	return syntax_starts_with_item(line) || (deeper && !separator);
}

static int continue_value(struct pass *pass, char *line, size_t indent, struct error *err)
{
	if (pass->wrap == OPEN_BACKSLASH && pass->ends_in_word && indent == 0 && *line == '/')
		return place_error(&pass->at, err, "indent it, or join the two lines",
				   "the line could start a path or continue the one before");
	return add_to_value(pass, line,
			    *pass->entry->value && (indent > 0 || pass->wrap == OPEN_LIST), err);
}

static int end_value(struct pass *pass, struct error *err)
{
	if (pass->wrap == OPEN_BACKSLASH)
		return place_error(&pass->at, err,
				   "remove the \\, or indent the line that continues it",
				   "the value ends in \\ but does not go on");
	pass->wrap = CLOSED;
	pass->at.key = NULL;
	return 0;
}

static bool iniparser_reads_heading(const char *name)
{
	const char *colon = strrchr(name, ':');

	/* It would confuse the section [a:b] with the key b of the section [a]. */
	return *name && is_short_and_plain(name) && !strchr(name, ']') &&
	       !(colon && syntax_among(colon[1], LETTERS "_"));
}

static int add_section(struct pass *pass, char *name, struct error *err)
{
	struct ini *ini = pass->ini;

	if (ini->section_count == pass->format->max_sections)
		return place_error(&pass->at, err, "merge or remove some", "more than %s",
				   pass->format->sections_are);

	struct ini_section *section = APPEND(ini->sections, ini->section_count);

	if (!section)
		return error_oom(err);
	*section = (struct ini_section){ .name = name, .line = pass->at.line };
	if (!name)
		return 0;
	section->set_aside = !iniparser_reads_heading(name);
	for (const struct ini_section *other = ini->sections; other < section; other++)
		section->set_aside |= other->name && syntax_compare(other->name, name) == 0;
	if (!section->set_aside && fprintf(pass->out, "[%s]\n", name) < 0)
		return error_oom(err);
	return 0;
}

static int start_section(struct pass *pass, char *line, struct error *err)
{
	char *bracket = strchr(line, ']');

	pass->entry = NULL;
	if (!bracket)
		return place_error(&pass->at, err, "add it", "the section has no closing ]");
	/* An IPv6 address in the name has brackets of its own. */
	while (bracket && !syntax_is_blank_or_comment(bracket + 1))
		bracket = strchr(bracket + 1, ']');
	if (!bracket)
		return place_error(&pass->at, err, "give it a line of its own",
				   "text follows the section's ]");
	*bracket = '\0';
	return add_section(pass, syntax_trim(line + 1), err);
}

static int refuse_line(struct pass *pass, char *line, struct error *err)
{
	size_t length = strspn(line, LETTERS "_");

	if (pass->format->holds_secrets)
		return place_error(&pass->at, err, "write KEY = VALUE on one line",
				   "not understood");
	if (lookalike_check(&pass->at, line, err) < 0)
		return -1;
	/* The line may be a secret, so at most its first word is shown, where that looks like a
	 * key. */
	if (length > 0 && length < INI_KEY_SIZE && (!line[length] || line[length] == ' ')) {
		line[length] = '\0';
		pass->at.key = line;
	} else if (pass->entry && syntax_starts_with_item(line)) {
		pass->at.key = pass->entry->key;
	}
	return place_error(
		&pass->at, err,
		"to continue a value, end the line before with a comma or \\ and indent this one",
		"the line is not KEY = VALUE, a [section] or a comment");
}

/* Adds an entry to the last section, and makes it pass->entry. */
static int add_entry(struct pass *pass, char *key, struct error *err)
{
	struct ini *ini = pass->ini;

	syntax_lower(syntax_trim(key));
	if (strlen(key) >= INI_KEY_SIZE)
		return place_error(&pass->at, err, "correct it", "a key has at most %d characters",
				   INI_KEY_SIZE - 1);
	pass->at.key = pass->format->holds_secrets ? NULL : key;
	if (ini->section_count == 0 && !pass->format->holds_secrets)
		return place_error(&pass->at, err, "put [fpga] or [type.NAME] above it",
				   "the key is in no section");
	if (ini->section_count == 0 && add_section(pass, NULL, err) < 0)
		return -1;

	struct ini_section *section = &ini->sections[ini->section_count - 1];

	if (section->entry_count == pass->format->max_keys)
		return place_error(&pass->at, err, "remove some", "more than %zu keys in a section",
				   pass->format->max_keys);
	pass->entry = APPEND(section->entries, section->entry_count);
	if (!pass->entry)
		return error_oom(err);
	*pass->entry =
		(struct ini_entry){ key, .line = pass->at.line, .set_aside = section->set_aside };
	for (const struct ini_entry *other = section->entries; other < pass->entry; other++)
		pass->entry->set_aside |= text_equal(other->key, key);
	return 0;
}

static int start_entry(struct pass *pass, char *line, struct error *err)
{
	char *separator = find_separator(line), typed[SHORT_LINE + 1];

	if (!separator)
		return refuse_line(pass, line, err);

	bool readable = iniparser_reads_line(pass, line, separator) && TEXT_COPY(typed, line);

	*separator = '\0';
	if (add_entry(pass, line, err) < 0)
		return -1;
	pass->entry->value = pass->value_end = separator + 1;
	pass->entry->set_aside |= !readable;
	if (!pass->entry->set_aside)
		return fprintf(pass->out, "%s\n", typed) < 0 ? error_oom(err) : 0;
	return pass->format->holds_secrets ? 0 : add_to_value(pass, separator + 1, false, err);
}

/* A character that looks like a plain one is taken for it, but never within a secret. */
static void replace_lookalikes(const struct pass *pass, char *line)
{
	char *value = line + strcspn(line, "=:"), separator = *value;

	if (!pass->format->holds_secrets || !separator || memchr(line, '[', value - line)) {
		lookalike_replace(line);
		return;
	}
	*value = '\0';
	lookalike_replace(line);

	char *end = line + strlen(line);

	*value = separator;
	memmove(end, value, strlen(value) + 1);
}

static int add_line(struct pass *pass, char *line, unsigned int number, struct error *err)
{
	replace_lookalikes(pass, line);
	if (syntax_is_blank_or_comment(line))
		return 0;

	size_t indent = strspn(line, BLANKS);

	line += indent;

	bool continues = pass->entry && continues_value(pass, line, indent);

	if (!continues && end_value(pass, err) < 0)
		return -1;
	pass->at.line = number;
	if (continues)
		return continue_value(pass, line, indent, err);
	pass->indent = indent;
	return *line == '[' ? start_section(pass, line, err) : start_entry(pass, line, err);
}

int ini_scan_lines(const char *path, const struct ini_format *format, struct ini *ini, FILE *out,
		   struct error *err)
{
	struct pass pass = { .at.path = path, .format = format, .ini = ini, .out = out };
	char *rest = ini->text;

	for (unsigned int number = 1; rest; number++)
		if (add_line(&pass, strsep(&rest, "\n"), number, err) < 0)
			return -1;
	return end_value(&pass, err);
}
