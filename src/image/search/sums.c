/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Lines that are not understood are passed over, as sha256sum -c does. That is safe because an
 * image without an entry is refused.
 */
#include "image/search/sums.h"

#include "config/ini.h"
#include "config/lookalike.h"
#include "image/search/words.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#define DIGITS (SHA256_HEX_SIZE - 1)
#define HEX "0123456789abcdefABCDEF"
#define SLASHES "/\\"
#define SEPARATORS " \t,;\"'"
/* ip add marks the old digest with this, which other tools take for a comment. */
#define REPLACED_MARK "# replacing "

struct entry {
	char sha256[SHA256_HEX_SIZE], path[PATH_MAX];
	bool replaced;
	const char *start, *end; /* its lines in the text */
	unsigned int line;
};

struct reader {
	const char *next;
	unsigned int line;
	struct entry half; /* certutil and Format-List give name and digest on separate lines */
};

/* Returns what follows the digest at the start of `text`, or NULL if there is none. */
static char *take_digest(char *text, char sha256[SHA256_HEX_SIZE])
{
	if (strspn(text, HEX) != DIGITS)
		return NULL;
	for (size_t i = 0; i < DIGITS; i++)
		sha256[i] = (char)tolower((unsigned char)text[i]);
	sha256[DIGITS] = '\0';
	return text + DIGITS;
}

static bool is_digest(char *text, char sha256[SHA256_HEX_SIZE])
{
	return strlen(text) == DIGITS && take_digest(text, sha256);
}

static char *after_algorithm(char *text)
{
	static const char *const spellings[] = { "SHA256", "SHA2-256", "SHA-256" };

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (words_after(text, spellings[i]))
			return words_after(text, spellings[i]);
	return NULL;
}

/* "DIGEST  NAME", "DIGEST *NAME", and what follows the algorithm in a table or in CSV. */
static bool read_plain(char *line, struct entry *entry)
{
	char *name = take_digest(line + strspn(line, SEPARATORS), entry->sha256);

	if (!name || !strspn(name, SEPARATORS))
		return false;
	name += strspn(name, SEPARATORS);
	name += *name == '*';
	name[strcspn(name, "\"")] = '\0';
	if (*name && name[strlen(name) - 1] == '\'')
		name[strlen(name) - 1] = '\0';
	return *name && TEXT_COPY(entry->path, name);
}

/* What follows the algorithm in "SHA256 (NAME) = DIGEST". */
static bool read_tagged(char *line, struct entry *entry)
{
	char *open = line + strspn(line, " \t"), *close = strrchr(open, ')');

	if (*open != '(' || !close ||
	    !is_digest(close + 1 + strspn(close + 1, " \t="), entry->sha256))
		return false;
	*close = '\0';
	return TEXT_COPY(entry->path, open + 1);
}

/* "SHA256 hash of [file] NAME:". In other languages the name is taken to be the last word. */
static bool read_certutil_heading(char *line, struct entry *entry)
{
	size_t length = strlen(line);

	if (!strstr(line, "SHA256") || line[length - 1] != ':')
		return false;
	line[length - 1] = '\0';
	line = words_trim(line);

	char *name = words_after(line, "SHA256 hash of ");

	if (name && words_after(name, "file "))
		name = words_after(name, "file ");
	if (!name && strrchr(line, ' '))
		name = strrchr(line, ' ') + 1;
	return name && TEXT_COPY(entry->path, name);
}

/* Before Windows 10, a space followed each byte. */
static bool read_certutil_digest(const char *line, struct entry *entry)
{
	char digits[SHA256_HEX_SIZE + 1] = "";

	for (size_t used = 0; *line && used <= DIGITS; line++)
		if (*line != ' ')
			digits[used++] = *line;
	return is_digest(digits, entry->sha256);
}

/* The value in Format-List's "Label : value". */
static char *labelled(char *line, const char *label)
{
	char *rest = words_after(line, label);

	if (!rest || rest[strspn(rest, " \t")] != ':')
		return NULL;
	return words_trim(strchr(rest, ':') + 1);
}

/* True if the line completes an entry. The caller sets its start, end and line. */
static bool read_line(struct reader *reader, char *line, struct entry *entry)
{
	struct entry *half = &reader->half;
	bool has_path = *half->path, has_digest = *half->sha256;
	char *rest;

	if ((has_path && read_certutil_digest(line, half)) ||
	    (has_digest && (rest = labelled(line, "Path")) && TEXT_COPY(half->path, rest))) {
		half->end = entry->end;
		*entry = *half;
		half->path[0] = half->sha256[0] = '\0';
		return true;
	}
	half->path[0] = half->sha256[0] = '\0';
	half->start = entry->start;
	half->line = entry->line;

	if ((rest = words_after(line, REPLACED_MARK))) {
		entry->replaced = true;
		return read_plain(rest, entry);
	}
	if (*line == '#' || *line == ';')
		return false;
	if ((rest = labelled(line, "Hash"))) {
		is_digest(rest, half->sha256);
		return false;
	}
	/* A backslash marks a name with escapes, and a quote begins a row of CSV. */
	line += *line == '\\' || *line == '"';
	if ((rest = after_algorithm(line)) && read_tagged(rest, entry))
		return true;
	if (read_plain(rest ? rest : line, entry))
		return true;
	read_certutil_heading(line, half);
	return false;
}

static bool next_entry(struct reader *reader, struct entry *entry)
{
	while (*reader->next) {
		char buffer[PATH_MAX + 256];
		size_t length = strcspn(reader->next, "\n");

		entry->replaced = false;
		entry->start = reader->next;
		entry->end = reader->next += length + (reader->next[length] == '\n');
		entry->line = ++reader->line;
		if (length >= sizeof(buffer))
			continue;
		memcpy(buffer, entry->start, length);
		buffer[length] = '\0';
		lookalike_replace(buffer);

		char *line = words_trim(buffer);

		if (*line && read_line(reader, line, entry))
			return true;
	}
	return false;
}

enum match {
	MATCH_NONE,
	MATCH_ELSEWHERE, /* under a directory, as when it was hashed where it was built */
	MATCH_EXACT
};

/* Where the last name in `path` begins, if the path ends at `end`. */
static const char *last_name(const char *path, const char *end)
{
	while (end > path && !strchr(SLASHES, end[-1]))
		end--;
	return end;
}

static enum match match(const struct sums *sums, const struct entry *entry, const char *name)
{
	const char *path = entry->path;

	while (path[0] == '.' && strspn(path + 1, SLASHES))
		path += 1 + strspn(path + 1, SLASHES);

	const char *start = last_name(path, path + strlen(path));

	if (strcmp(start, name) != 0)
		return MATCH_NONE;
	if (sums->directory) {
		const char *end = start;

		while (end > path && strchr(SLASHES, end[-1]))
			end--;
		start = last_name(path, end);
		if ((size_t)(end - start) != strlen(sums->directory) ||
		    strncasecmp(start, sums->directory, end - start) != 0)
			return MATCH_NONE;
	}
	return start == path ? MATCH_EXACT : MATCH_ELSEWHERE;
}

static int not_listed(const struct sums *sums, const char *text, const char *file,
		      struct error *err)
{
	const char *where = sums->where;
	unsigned int line = 1;
	char name[PATH_MAX];

	TEXT_FORMAT(name, "%s%s%s", sums->directory ? sums->directory : "",
		    sums->directory ? "/" : "", file);

	const char *mention = strstr(text, name);

	for (const char *at = text; mention && at < mention; at++)
		line += *at == '\n';
	if (mention)
		return error_raise(err, REASON_CHECKSUM, "write the line with sha256sum",
				   "%s does not list %s: line %u mentions it, but is not a SHA-256 "
				   "digest and that name",
				   where, name, line);
	return error_raise(err, REASON_CHECKSUM, "add it with sha256sum", "%s does not list %s%s",
			   where, name,
			   strstr(text, "...\n") ? " (PowerShell has cut long paths short)" : "");
}

/* Drops a byte-order mark, because ip add writes the text back and sha256sum rejects one. */
static int decode(const struct sums *sums, char **ret, struct error *err)
{
	size_t mark = sums->size >= 3 && memcmp(sums->bytes, "\ufeff", 3) == 0 ? 3 : 0;

	if (ini_decode(sums->where, sums->bytes + mark, sums->size - mark, ret, err) == 0)
		return 0;
	if (err->code == FPGALEASE_CONFIG)
		err->code = FPGALEASE_BAD_IMAGE;
	return -1;
}

int sums_find(const struct sums *sums, const char *name, struct sum *ret, struct error *err)
{
	AUTO_FREE char *text = NULL;
	unsigned int first_line = 0, other_line = 0;
	enum match best = MATCH_NONE;
	struct sum sum = { 0 };
	struct entry entry;

	if (decode(sums, &text, err) < 0)
		return -1;
	for (struct reader reader = { .next = text }; next_entry(&reader, &entry);) {
		enum match found = match(sums, &entry, name);

		if (entry.replaced) {
			if (found == MATCH_EXACT)
				TEXT_COPY(sum.replaced, entry.sha256);
		} else if (found > best) {
			best = found;
			first_line = entry.line;
			other_line = 0;
			TEXT_COPY(sum.sha256, entry.sha256);
		} else if (found && found == best && strcmp(sum.sha256, entry.sha256) != 0) {
			other_line = entry.line;
		}
	}
	if (best == MATCH_NONE)
		return not_listed(sums, text, name, err);
	if (other_line)
		return error_raise(err, REASON_CHECKSUM, "remove the wrong one",
				   "%s gives %s different digests on lines %u and %u", sums->where,
				   name, first_line, other_line);
	*ret = sum;
	return 0;
}

int sums_find_own(const struct sums *sums, const char *name, struct sum *ret, struct error *err)
{
	AUTO_FREE char *text = NULL;
	struct sum sum = { 0 };
	size_t digests = 0;

	if (decode(sums, &text, err) < 0)
		return -1;
	for (char *at = text; (at = strpbrk(at, HEX)); at += strspn(at, HEX))
		digests += take_digest(at, sum.sha256) != NULL;
	if (digests != 1)
		return sums_find(sums, name, ret, err);
	*ret = sum;
	return 0;
}

int sums_each(const struct sums *sums, sums_each_fn *each, void *data, struct error *err)
{
	AUTO_FREE char *text = NULL;
	struct entry entry;

	if (decode(sums, &text, err) < 0)
		return -1;
	for (struct reader reader = { .next = text }; next_entry(&reader, &entry);) {
		const char *name = last_name(entry.path, entry.path + strlen(entry.path));
		enum match found = match(sums, &entry, name);

		if (found && !entry.replaced &&
		    each(data, name, found == MATCH_EXACT, entry.sha256, err) < 0)
			return -1;
	}
	return 0;
}

static int count_entry(void *data, UNUSED const char *name, UNUSED bool exact,
		       UNUSED const char *sha256, UNUSED struct error *err)
{
	++*(size_t *)data;
	return 0;
}

int sums_count(const struct sums *sums, size_t *ret, struct error *err)
{
	*ret = 0;
	return sums_each(sums, count_entry, ret, err);
}

int sums_replace(const struct sums *sums, const char *name, const struct sum *sum, char **ret,
		 struct error *err)
{
	AUTO_FREE char *text = NULL;
	struct entry entry;

	if (decode(sums, &text, err) < 0)
		return -1;

	size_t room = strlen(text) + 2 * (strlen(name) + DIGITS + 32);
	char *result = malloc(room), *end = result;
	const char *kept = text;

	if (!result)
		return error_oom(err);
	for (struct reader reader = { .next = text }; next_entry(&reader, &entry);) {
		if (match(sums, &entry, name) != MATCH_EXACT)
			continue;
		end = mempcpy(end, kept, entry.start - kept);
		kept = entry.end;
	}
	end = stpcpy(end, kept);
	if (end > result && end[-1] != '\n')
		text_append(result, room, "\n");
	if (sum && *sum->replaced)
		text_append(result, room, REPLACED_MARK "%s  %s\n", sum->replaced, name);
	if (sum)
		text_append(result, room, "%s  %s\n", sum->sha256, name);
	*ret = result;
	return 0;
}
