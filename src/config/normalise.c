/* SPDX-License-Identifier: Apache-2.0 */
/* Rewrites lines as people type them into lines that iniparser cannot misread. */
#include "config/ini.h"
#include "config/lookalike.h"
#include "config/syntax.h"

#include <string.h>

#define PIECE_LENGTH 800 /* with a key and an escape, within iniparser's 1,024 bytes */
#define MAX_SECTIONS (CONFIG_MAX_TYPES + 2)

struct pass {
	struct place at;
	struct ini *ini;
	FILE *out;
	bool failed; /* a write to `out` */

	/* The last key, whose value the next line may continue. */
	struct ini_entry *entry;
	size_t indent, piece_length;
	bool ends_in_word; /* its \ touches a word */
	enum {
		CLOSED,
		OPEN_LIST, /* empty so far, or ending in , or + */
		OPEN_BACKSLASH
	} wrap;
};

static void write_value(struct pass *pass, const char *value)
{
	for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
		if (pass->entry->pieces == 0 || pass->piece_length >= PIECE_LENGTH) {
			pass->failed |= fprintf(pass->out, "\n%s/%u/%u = ", pass->entry->key,
						pass->entry->line, pass->entry->pieces++) < 0;
			pass->piece_length = 0;
		}

		bool escape = *c <= ' ' || *c > '~' || strchr(";#\"'\\%", *c);

		pass->failed |=
			(escape ? fprintf(pass->out, "%%%02x", *c) : putc(*c, pass->out)) < 0;
		pass->piece_length += escape ? 3 : 1;
	}
}

/* A marker with no blank before it may be part of the value, which only the key's reader knows. */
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

static int add_value(struct pass *pass, char *value, struct error *err)
{
	value += strspn(value, BLANKS);
	cut_comment(pass->entry, value);
	value = syntax_trim(value);

	char *end = value + strlen(value);

	if (lookalike_check(&pass->at, value, err) < 0)
		return -1;
	/* After a marker the comma may be a comment's, and would draw the next line into it. */
	bool open =
		end == value || (syntax_among(end[-1], ",+") && !syntax_find_marker(value, value));

	pass->wrap = open ? OPEN_LIST : CLOSED;
	if (end > value && end[-1] == '\\') {
		pass->wrap = OPEN_BACKSLASH;
		pass->ends_in_word = end - 1 > value && !syntax_among(end[-2], BLANKS ",+");
		end[-1] = '\0';
	}
	write_value(pass, value);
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

static int start_section(struct pass *pass, char *line, struct error *err)
{
	char *bracket = strchr(line, ']'), name[INI_SECTION_SIZE];
	struct ini *ini = pass->ini;

	if (!bracket)
		return place_error(&pass->at, err, "add it", "the section %s has no closing ]",
				   SHOW(line));

	const char *rest = bracket + 1 + strspn(bracket + 1, BLANKS);

	*bracket = '\0';
	if (*rest && !syntax_among(*rest, ";#"))
		return place_error(&pass->at, err, "give it a line of its own",
				   "text follows the section %s", SHOW(line + 1));

	char *dot = strchr(line, '.');

	if (dot)
		*dot = '\0';
	if (!TEXT_FORMAT(name, "%s%s%s", syntax_trim(line + 1), dot ? "." : "",
			 dot ? syntax_unquote(syntax_trim(dot + 1)) : ""))
		return place_error(&pass->at, err,
				   REMEDY("a type's has at most %d characters", TYPE_NAME_SIZE - 1),
				   "the section's name is too long");
	for (size_t i = 0; i < ini->section_count; i++)
		if (syntax_compare(ini->sections[i].name, name) == 0)
			return place_error(&pass->at, err, "merge the two",
					   "[%s] is already on line %u", name,
					   ini->sections[i].line);
	if (ini->section_count == MAX_SECTIONS)
		return place_error(&pass->at, err, "merge some", "more than %d types",
				   CONFIG_MAX_TYPES);

	struct ini_section *section = APPEND(ini->sections, ini->section_count);

	if (!section)
		return error_oom(err);
	TEXT_COPY(section->name, name);
	section->line = pass->at.line;
	/* By number, since a name may hold anything until it is checked. */
	pass->failed |= fprintf(pass->out, "\n[%zu]", ini->section_count - 1) < 0;
	return 0;
}

static int refuse_line(struct pass *pass, char *line, struct error *err)
{
	size_t length = strspn(line, LETTERS "_");

	if (lookalike_check(&(struct place){ pass->at.path, pass->at.line }, line, err) < 0)
		return -1;
	/* The line is not shown, in case it is a secret. A first word followed by more is a key. */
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

static int start_entry(struct pass *pass, char *line, struct error *err)
{
	char *separator = find_separator(line);

	if (!separator)
		return refuse_line(pass, line, err);
	*separator = '\0';
	syntax_lower(syntax_trim(line));
	if (strlen(line) >= INI_KEY_SIZE)
		return place_error(&pass->at, err, "correct it", "a key has at most %d characters",
				   INI_KEY_SIZE - 1);
	pass->at.key = line;
	if (pass->ini->section_count == 0)
		return place_error(&pass->at, err, "put [fpga] or [type.NAME] above it",
				   "the key is in no section");

	struct ini_section *section = &pass->ini->sections[pass->ini->section_count - 1];

	if (section->entry_count == CONFIG_MAX_KEYS)
		return place_error(&pass->at, err, "remove some", "more than %d keys in [%s]",
				   CONFIG_MAX_KEYS, section->name);
	pass->entry = APPEND(section->entries, section->entry_count);
	if (!pass->entry)
		return error_oom(err);
	TEXT_COPY(pass->entry->key, line);
	pass->entry->line = pass->at.line;
	return add_value(pass, separator + 1, err);
}

static int add_line(struct pass *pass, char *line, unsigned int number, struct error *err)
{
	lookalike_replace(line);

	size_t indent = strspn(line, BLANKS);

	line += indent;
	if (!*line || syntax_among(*line, ";#"))
		return 0;
	if (continues_value(pass, line, indent)) {
		pass->at.line = number;
		if (pass->wrap == OPEN_BACKSLASH && pass->ends_in_word && indent == 0 &&
		    *line == '/')
			return place_error(
				&pass->at, err, "indent it, or join the two lines",
				"the line could start a path or continue the one before");
		if (pass->entry->pieces > 0 && (indent > 0 || pass->wrap == OPEN_LIST))
			write_value(pass, " ");
		return add_value(pass, line, err);
	}
	if (end_value(pass, err) < 0)
		return -1;
	pass->at.line = number;
	pass->indent = indent;
	if (*line != '[')
		return start_entry(pass, line, err);
	pass->entry = NULL;
	return start_section(pass, line, err);
}

int ini_normalise(const char *path, char *text, struct ini *ini, FILE *out, struct error *err)
{
	struct pass pass = { .at.path = path, .ini = ini, .out = out };

	for (unsigned int number = 1; text; number++)
		if (add_line(&pass, strsep(&text, "\n"), number, err) < 0)
			return -1;
	if (end_value(&pass, err) < 0)
		return -1;
	return pass.failed || putc('\n', out) < 0 ? error_oom(err) : 0;
}
