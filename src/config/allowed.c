/* SPDX-License-Identifier: Apache-2.0 */
/* The key `allowed`. Every part is brought to one spelling, so that equal parts compare equal. */
#include "config/syntax.h"
#include "config/value.h"

#include <string.h>

#define MAX_MAJOR ((1 << 12) - 1)
#define MAX_MINOR ((1 << 20) - 1)
#define HEX DIGITS "abcdefABCDEF"
#define GAPS BLANKS "\"'"

/* BB:DD.F */
static bool is_pci_function(const char *text)
{
	return strspn(text, HEX) == 2 && text[2] == ':' && strspn(text + 3, HEX) == 2 &&
	       text[5] == '.' && syntax_among(text[6], "01234567") && !text[7];
}

static bool spell_pci_address(char word[NODE_PATH_SIZE])
{
	size_t domain = strspn(word, HEX);
	char function[8];

	if (is_pci_function(word)) {
		TEXT_COPY(function, word);
		text_format(word, NODE_PATH_SIZE, "0000:%s", function);
	} else if (domain < 4 || domain > 8 || word[domain] != ':' ||
		   !is_pci_function(word + domain + 1)) {
		return false;
	}
	syntax_lower(word);
	return true;
}

/* Whether the word is major:minor or a failed try at it, unlike host:port or 1-2:1.0. */
static bool is_meant_as_number(const char *word)
{
	size_t range = strspn(word, DIGITS "-");

	/* 120-123:0. USB has a dot in such a name. */
	if (word[range] == ':' && !strchr(word, '.'))
		return true;
	word += *word == '-';
	if (word[0] == '0' && syntax_among(word[1], "xX"))
		return word[2 + strspn(word + 2, HEX)] == ':';
	return word[strspn(word, DIGITS "*")] == ':';
}

static int read_number(const struct value *value, char word[NODE_PATH_SIZE], struct device *ret,
		       struct error *err)
{
	size_t colon = strspn(word, DIGITS);
	const char *second = word + colon + 1;
	char first[NODE_PATH_SIZE];
	uint64_t major, minor;

	if (word[colon] != ':' || second[strspn(second, DIGITS)])
		return place_error(&value->at, err, "write major:minor in decimal, such as 244:0",
				   "%s is not a device number", SHOW(word));
	if (colon == 0 || !*second)
		return place_error(&value->at, err, "write major:minor, such as 244:0",
				   "%s is half a device number", SHOW(word));
	TEXT_FORMAT(first, "%.*s", (int)colon, word);
	if (!text_to_unsigned(first, MAX_MAJOR, &major) ||
	    !text_to_unsigned(second, MAX_MINOR, &minor))
		return place_error(&value->at, err, "ls -l shows a device's numbers",
				   "%s is out of range: a major is at most %d and a minor %d",
				   SHOW(word), MAX_MAJOR, MAX_MINOR);
	*ret = (struct device){ 'c', major, minor };
	text_format(word, NODE_PATH_SIZE, "%u:%u", ret->major, ret->minor);
	return 0;
}

/* Refuses what a shell would expand, since here it would match nothing. Turns \+ into +. */
static int read_path(const struct value *value, char *path, struct error *err)
{
	char *out = path;

	if (strpbrk(path, "{}()|$`") || strstr(path, "**"))
		return place_error(&value->at, err,
				   "list the paths, or use a glob with *, ? or [0-3]",
				   "%s is not expanded", SHOW(path));
	/* udev writes a space in a link's name as \x20. */
	for (const char *at = path; (at = strchr(at, '\\')); at++)
		if (at[1] != '+' && (at[1] != 'x' || strspn(at + 2, HEX) < 2))
			return place_error(&value->at, err, "write ? in place of an odd character",
					   "the \\ in %s escapes nothing", SHOW(path));
	for (const char *in = path; *in; in++)
		if (in[0] != '\\' || in[1] != '+')
			*out++ = *in;
	*out = '\0';
	syntax_tidy_path(path);
	return value_check_glob(value, path, err);
}

/*
 * These are typing mistakes. Taken as an id, each would make a board with no device node, and leave
 * the real nodes unfenced.
 */
static bool is_mistaken_for_id(const char *word)
{
	return text_starts_with(word, "dev/") || strstr(word, "..") ||
	       syntax_compare(word, "all") == 0 || syntax_compare(word, "none") == 0;
}

static int read_part(const struct value *value, char word[NODE_PATH_SIZE],
		     struct allowed_part *part, struct error *err)
{
	if (*word == '/' && word[strspn(word, "/")] && !strchr(word, ';')) {
		part->form = ALLOWED_PATH;
		if (read_path(value, word, err) < 0)
			return -1;
	} else if (spell_pci_address(word)) {
		part->form = ALLOWED_ID;
	} else if (is_meant_as_number(word)) {
		part->form = ALLOWED_NUMBER;
		if (read_number(value, word, &part->device, err) < 0)
			return -1;
	} else if (strlen(word) >= BOARD_ID_SIZE || !syntax_among(*word, LETTERS DIGITS) ||
		   word[strspn(word, LETTERS DIGITS "_.-:/@")] || syntax_scheme_length(word) ||
		   is_mistaken_for_id(word)) {
		return place_error(&value->at, err,
				   "write auto, or a board id, an absolute path or major:minor",
				   "%s is not valid", SHOW(word));
	}
	part->text = strdup(word);
	return part->text ? 0 : error_oom(err);
}

/* Copies the word at `text`, closing up "244 : 0", and returns its end, or NULL if too long. */
static const char *take_word(const char *text, char word[NODE_PATH_SIZE])
{
	bool only_digits = true, after_major = false;
	size_t length = 0;

	for (; *text; text++) {
		const char *next = text + strspn(text, BLANKS);

		if (length > 0 &&
		    ((only_digits && *next == ':') || (after_major && syntax_among(*next, DIGITS))))
			text = next;
		if (syntax_among(*text, GAPS ",+") &&
		    !(*text == '+' && length > 0 && word[length - 1] == '\\'))
			break;
		if (length == NODE_PATH_SIZE - 1)
			return NULL;
		after_major = only_digits && *text == ':';
		only_digits &= syntax_among(*text, DIGITS);
		word[length++] = *text;
	}
	word[length] = '\0';
	return text;
}

static int check_entry(const struct value *value, const struct allowed_entry *entry,
		       struct error *err)
{
	bool has_path = false;
	uint64_t major;

	for (size_t i = 0; i < entry->part_count; i++)
		has_path |= entry->parts[i].form == ALLOWED_PATH;
	for (size_t i = 0; i < entry->part_count; i++) {
		const char *text = entry->parts[i].text;

		if (syntax_compare(text, "auto") == 0)
			return place_error(&value->at, err, "keep one or the other",
					   "auto cannot be mixed with boards");
		/*
		 * A larger number is a serial number, and a small one joined to a path is a tool's
		 * index for the board.
		 */
		if (!has_path && text_to_unsigned(text, MAX_MAJOR, &major))
			return place_error(&value->at, err, "write major:minor, such as 244:0",
					   "%s is half a device number", SHOW(text));
	}
	return 0;
}

static int refuse_plus(const struct value *value, struct error *err)
{
	return place_error(&value->at, err, "put it between two nodes of one board",
			   "a + joins nothing");
}

struct cursor {
	const char *text;
	/* The part before: its form, and where it ended or NULL. */
	unsigned int last_form;
	const char *last_end;
};

/*
 * Nearly any word is a valid id, so the rest of a path that has a space, comma or + in it would
 * pass for one, as would the "to" in "120:0 to 120:3". `start` is where the part's own text begins.
 */
static int check_gap(const struct value *value, const struct cursor *cursor, const char *start,
		     const struct allowed_part *part, struct error *err)
{
	const char *gap = cursor->last_end;
	bool is_id = part->form == ALLOWED_ID, after_id = cursor->last_form == ALLOWED_ID;

	if (!gap || is_id == after_id)
		return 0;
	if (cursor->last_form == ALLOWED_PATH && start == gap + 1 && *gap == '+')
		return place_error(&value->at, err,
				   "write \\+ in a path, and spaces around a + that joins an id",
				   "the + before %s could join it or be part of the path",
				   SHOW(part->text));
	if (gap + strspn(gap, GAPS) == start ||
	    (cursor->last_form == ALLOWED_PATH && start == gap + 1))
		return place_error(
			&value->at, err,
			"put a comma and a space between boards, and ? for either within a path",
			"%s could be a board or belong to the word before it", SHOW(part->text));
	return 0;
}

/* Reads the parts that + joins, and moves past them. */
static int read_entry(const struct value *value, struct cursor *cursor, struct allowed_entry *entry,
		      struct error *err)
{
	for (;; cursor->text++) {
		char word[NODE_PATH_SIZE] = "";
		const char *start = cursor->text + strspn(cursor->text, GAPS);
		const char *text = take_word(start, word);

		if (!text)
			return place_error(&value->at, err, "use a shorter name",
					   "an item is longer than %d bytes", NODE_PATH_SIZE - 1);
		if (!*word)
			return refuse_plus(value, err);
		if (entry->part_count == CONFIG_MAX_PARTS)
			return place_error(&value->at, err,
					   "give a board's nodes by a glob, as in "
					   "/dev/xdma0_control + /dev/xdma0_*",
					   "+ joins more than %d nodes", CONFIG_MAX_PARTS);

		struct allowed_part *part = APPEND(entry->parts, entry->part_count);

		if (!part)
			return error_oom(err);
		if (read_part(value, word, part, err) < 0 ||
		    check_gap(value, cursor, start, part, err) < 0)
			return -1;
		*cursor = (struct cursor){ text + strspn(text, GAPS), part->form, text };
		if (*cursor->text != '+')
			return check_entry(value, entry, err);
	}
}

static bool is_auto(const char *text)
{
	char word[NODE_PATH_SIZE] = "";

	text = take_word(text, word);
	return text && !text[strspn(text, GAPS ",")] && syntax_compare(word, "auto") == 0;
}

/* A dash or comma that only looks like one would name a node that does not exist. */
static bool has_odd_punctuation_in_path(const char *text)
{
	while ((text = strchr(text, '/')))
		for (; *text && !syntax_among(*text, BLANKS ",;"); text++)
			/* U+2000 to U+203F, and U+FF00 to U+FF7F */
			if (text_starts_with(text, "\xe2\x80") ||
			    text_starts_with(text, "\xef\xbc") ||
			    text_starts_with(text, "\xef\xbd"))
				return true;
	return false;
}

int value_allowed(struct value *value, void *field, struct error *err)
{
	struct type_config *type = field;

	if (has_odd_punctuation_in_path(value->text))
		return place_error(&value->at, err, "type it again, or write * in its place",
				   "a path holds a typographic or full-width character");
	syntax_narrow(value->text);
	if (value_cut_list_comment(value, err) < 0)
		return -1;

	const char *text = value->text + strspn(value->text, GAPS ",");

	type->allowed_line = value->at.line;
	if (!*text)
		return place_error(&value->at, err, "write auto, or set count = 0",
				   "an empty list could offer all boards or none");
	if (is_auto(text))
		return 0;
	for (struct cursor at = { text }; *at.text; at.text += strspn(at.text, GAPS ",")) {
		if (type->allowed_count == CONFIG_MAX_BOARDS)
			return place_error(&value->at, err, "list fewer", "more than %d boards",
					   CONFIG_MAX_BOARDS);

		struct allowed_entry *entry = APPEND(type->allowed, type->allowed_count);

		if (!entry)
			return error_oom(err);
		if (read_entry(value, &at, entry, err) < 0)
			return -1;
	}
	return 0;
}
