/* SPDX-License-Identifier: Apache-2.0 */
/* Values that are lists of names or places. */
#include "config/syntax.h"
#include "config/value.h"

#include <string.h>

#define SEPARATORS BLANKS ","

/*
 * Quotes may enclose one item or a whole list, so each kind of list says where quoted text is
 * split.
 */
enum quoted {
	SPLIT_ALWAYS,
	SPLIT_AT_COMMAS,
	SPLIT_BEFORE_PATHS
};

typedef int item_adder(const struct value *value, char *item, struct text_list *list,
		       struct error *err);

struct list_kind {
	enum quoted quoted;
	item_adder *add;
	bool is_rule;
};

/* Whether what follows a marker could be more items, given the word that the marker touches. */
static bool may_list_more(const char *word, const char *marker)
{
	const char *rest = marker + 1 + strspn(marker + 1, BLANKS);

	if (!*rest || syntax_starts_with_item(rest))
		return *rest != '\0';
	if (*marker == '#')
		return false;
	/* After a name, a comment's words look just like more names. */
	return !syntax_starts_with_item(word) ||
	       (rest == marker + 1 && !syntax_among(*word, DIGITS));
}

int value_cut_list_comment(struct value *value, struct error *err)
{
	char *text = value->text, *marker = syntax_find_marker(text, text);
	const char *word = text, *seen = text;
	bool in_path = false;

	if (value->comment_lists_items)
		return value_ambiguous(value, ';', err);
	for (; marker; marker = syntax_find_marker(text, marker + 1)) {
		for (; seen < marker; seen++) {
			if (syntax_among(*seen, SEPARATORS) && seen + 1 < marker)
				word = seen + 1;
			in_path = *seen == '/' || (in_path && !syntax_among(*seen, SEPARATORS));
		}
		if (*marker == '#' && in_path && !syntax_among(marker[1], BLANKS))
			continue;
		if (may_list_more(word, marker))
			return value_ambiguous(value, *marker, err);
		*marker = '\0';
		break;
	}
	return 0;
}

static int add_item(const struct value *value, char *item, const struct list_kind *kind,
		    struct text_list *list, struct error *err)
{
	item = syntax_trim(item);
	if (!*item)
		return 0;
	if (list->count == CONFIG_MAX_ITEMS)
		return place_error(&value->at, err, "use groups or globs", "more than %d items",
				   CONFIG_MAX_ITEMS);
	if (*item == '\'' || strchr(item, '"'))
		return place_error(&value->at, err, "quote whole items",
				   "a quote is unmatched or misplaced");
	return kind->add(value, item, list, err);
}

static int add_quoted(const struct value *value, char *text, const struct list_kind *kind,
		      struct text_list *list, struct error *err)
{
	char *item = text;

	while (*(text += strcspn(text, SEPARATORS))) {
		size_t gap = strspn(text, SEPARATORS);

		if (kind->quoted == SPLIT_ALWAYS || !text[gap] ||
		    (kind->quoted == SPLIT_AT_COMMAS ? memchr(text, ',', gap) != NULL
						     : syntax_starts_with_item(text + gap))) {
			*text = '\0';
			if (add_item(value, item, kind, list, err) < 0)
				return -1;
			item = text + gap;
		}
		text += gap;
	}
	return add_item(value, item, kind, list, err);
}

static int read_list(struct value *value, const struct list_kind *kind, struct text_list *list,
		     struct error *err)
{
	bool after_comma = true;

	if (kind->is_rule)
		syntax_narrow(value->text);
	if (value_cut_list_comment(value, err) < 0)
		return -1;
	for (char *text = value->text; *text;) {
		if (syntax_among(*text, SEPARATORS)) {
			after_comma |= *text++ == ',';
			continue;
		}

		char *closing = syntax_closing_quote(text, text), *item = text;
		char *end = closing ? closing : text + strcspn(text, SEPARATORS);
		bool second_half = !after_comma && !closing && kind->quoted == SPLIT_BEFORE_PATHS &&
				   !syntax_starts_with_item(item) && list->count > 0 &&
				   list->items[list->count - 1][0] == '/';

		/* In a path, a comma with no blank after it may be part of a name. */
		after_comma = *end == ',' && (*item != '/' || syntax_among(end[1], BLANKS));
		text = end + (*end != '\0');
		*end = '\0';
		if (second_half)
			return place_error(&value->at, err,
					   "put a comma and a space before it, or quote the path",
					   "%s could be an item or the rest of a path", SHOW(item));
		if ((closing ? add_quoted(value, item + 1, kind, list, err)
			     : add_item(value, item, kind, list, err)) < 0)
			return -1;
	}
	if (kind->is_rule && list->count == 0)
		return place_error(&value->at, err, "name some, or remove the line to admit all",
				   "an empty list could admit all or none");
	return 0;
}

static int keep(struct text_list *list, const char *item, struct error *err)
{
	return text_list_add(list, item) ? 0 : error_oom(err);
}

static int add_name(const struct value *value, char *item, struct text_list *list,
		    struct error *err)
{
	if (strlen(item) >= ID_SIZE || strpbrk(item, ":/*;"))
		return place_error(&value->at, err,
				   "write names or numeric ids, or remove the line to admit all",
				   "%s is not valid", SHOW(item));
	return keep(list, item, err);
}

static int add_image(const struct value *value, char *item, struct text_list *list,
		     struct error *err)
{
	if (strlen(item) >= ID_SIZE || item[strspn(item, LETTERS DIGITS "_.+-*?[]!^")])
		return place_error(&value->at, err, "write IP ids, or globs such as GEMM-*",
				   "%s is not valid", SHOW(item));
	if (!syntax_among(*item, LETTERS DIGITS "*?["))
		return place_error(&value->at, err, "list those that are allowed",
				   "%s excludes nothing, and matches no IP", SHOW(item));
	return value_check_glob(value, item, err) < 0 ? -1 : keep(list, item, err);
}

static int add_path(const struct value *value, char *item, struct text_list *list,
		    struct error *err)
{
	AUTO_FREE char *path = NULL;

	return value_resolve(value, item, &path, err) < 0 ? -1 : keep(list, path, err);
}

static int add_cgroup(const struct value *value, char *item, struct text_list *list,
		      struct error *err)
{
	static const char *const switches[] = { "true", "yes", "on", "false", "no", "off", "all" };
	bool is_switch = false;

	/* A cgroup that does not exist is no error, so any of these would guard nothing. */
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		is_switch |= syntax_compare(item, switches[i]) == 0;
	if (is_switch || strpbrk(item, BLANKS "*?[{$;"))
		return place_error(
			&value->at, err,
			"write auto, none, or each cgroup's path in full, with commas between",
			"%s is not valid", SHOW(item));
	if (syntax_compare(item, "auto") == 0 || syntax_compare(item, "none") == 0)
		syntax_lower(item);
	return value_check_cgroup(value, item, err) < 0 ? -1 : keep(list, item, err);
}

static bool has_valid_host(const char *host)
{
	const char *port = host + strcspn(host, *host == '[' ? "]/" : ":/");

	port += *port == ']';
	if (*port == ':')
		port += 1 + strspn(port + 1, DIGITS);
	return port > host && *host != ':' && (!*port || *port == '/');
}

static int add_registry(const struct value *value, char *item, char *host, struct text_list *list,
			struct error *err)
{
	const char *name = strchrnul(host, '/');

	for (char *end = host + strlen(host); end > name && end[-1] == '/'; end--)
		end[-1] = '\0';
	if (!has_valid_host(host) || strpbrk(host, BLANKS "?#") || !*name ||
	    name[strspn(name, "abcdefghijklmnopqrstuvwxyz" DIGITS "._-/")] || strstr(name, "//") ||
	    strstr(name, "/."))
		return place_error(
			&value->at, err,
			"write NAME in lower case and with no tag, since the IP is the tag",
			"item %zu is not oci://HOST/NAME", list->count + 1);
	return keep(list, item, err);
}

static int add_repository(const struct value *value, char *item, struct text_list *list,
			  struct error *err)
{
	size_t scheme = syntax_scheme_length(item);
	char *rest = item + scheme;

	if (scheme == 0 && *item != '/' && strchr(item, ':'))
		return place_error(&value->at, err,
				   "start an address with http://, https:// or oci://",
				   "item %zu is no directory and no address", list->count + 1);
	if (scheme == 0)
		return add_path(value, item, list, err);
	rest[-3] = '\0';
	syntax_lower(item);

	bool web = text_equal(item, "http") || text_equal(item, "https");
	bool registry = text_equal(item, "oci") || text_equal(item, "oci+http");

	rest[-3] = ':';
	if (registry)
		return add_registry(value, item, rest, list, err);
	if (!web || !has_valid_host(rest) || strpbrk(rest, BLANKS "?#"))
		return place_error(&value->at, err,
				   "write it so, with no query, and put any secret in the file "
				   "that ip_credentials names",
				   "item %zu is not http(s)://HOST[/PATH]", list->count + 1);
	return keep(list, item, err);
}

/* Looks at the whole value, because a comma or space in a password would split it into items. */
static bool has_credentials(const char *text)
{
	for (const char *host = text; (host = strstr(host, "://"));) {
		char authority[ID_SIZE];

		host += 3;
		if (memchr(host, '@', strcspn(host, "/")))
			return true;
		/* What follows the colon is no port, so it is a password with a slash in it. */
		TEXT_FORMAT(authority, "%.*s", (int)strcspn(host, "/\"'" SEPARATORS), host);
		if (!has_valid_host(authority))
			return strchr(host, '@') != NULL;
	}
	return false;
}

int value_repositories(struct value *value, void *field, struct error *err)
{
	if (has_credentials(value->text))
		return place_error(
			&value->at, err, "move it to the file that ip_credentials names",
			"an address holds a user name or password, which every user could read");
	return read_list(value, &(struct list_kind){ SPLIT_BEFORE_PATHS, add_repository }, field,
			 err);
}

int value_users(struct value *value, void *field, struct error *err)
{
	return read_list(value, &(struct list_kind){ SPLIT_ALWAYS, add_name, true }, field, err);
}

/* Directory services have groups such as "domain users". */
int value_groups(struct value *value, void *field, struct error *err)
{
	return read_list(value, &(struct list_kind){ SPLIT_AT_COMMAS, add_name, true }, field, err);
}

int value_images(struct value *value, void *field, struct error *err)
{
	return read_list(value, &(struct list_kind){ SPLIT_ALWAYS, add_image, true }, field, err);
}

int value_paths(struct value *value, void *field, struct error *err)
{
	return read_list(value, &(struct list_kind){ SPLIT_BEFORE_PATHS, add_path }, field, err);
}

int value_guard(struct value *value, void *field, struct error *err)
{
	CLEANUP(text_list_done) struct text_list words = { 0 };
	struct config *config = field;

	if (read_list(value, &(struct list_kind){ SPLIT_AT_COMMAS, add_cgroup }, &words, err) < 0)
		return -1;
	if (words.count)
		config->auto_guard = text_list_has(&words, "auto") ? AUTO_GUARD_ON : AUTO_GUARD_OFF;
	if (text_list_has(&words, "none") && words.count > 1)
		return place_error(&value->at, err, "keep one or the other",
				   "none cannot be mixed with cgroups");
	EACH (word, words)
		if (!text_equal(*word, "auto") && !text_equal(*word, "none") &&
		    keep(&config->guard, *word, err) < 0)
			return -1;
	return 0;
}

static int add_label(const struct value *value, char *item, struct text_list *list,
		     struct error *err)
{
	int length = strcspn(item, "=");
	char label[TYPE_NAME_SIZE];

	if (!TEXT_FORMAT(label, "%.*s", length, item) || !text_is_id(label) ||
	    strlen(item + length) > ID_SIZE)
		return place_error(&value->at, err,
				   "write LABEL or LABEL=VALUE, with no space around the =",
				   "%s is not valid", SHOW(item));
	if (text_equal(label, "id") || text_equal(label, "name"))
		return place_error(&value->at, err, "remove it", "a board's %s is a label already",
				   label);
	EACH (other, *list)
		if (text_starts_with(*other, label) && strchr("=", (*other)[length]))
			return place_error(&value->at, err, "keep one", "%s is listed twice",
					   label);
	return keep(list, item, err);
}

int value_labels(struct value *value, void *field, struct error *err)
{
	return read_list(value, &(struct list_kind){ SPLIT_AT_COMMAS, add_label }, field, err);
}
