/* SPDX-License-Identifier: Apache-2.0 */
/* Applies the sections of a file to a struct config, by the keys in table.c. */
#include "config/keys.h"

#include "config/syntax.h"
#include "config/table.h"
#include "util/hardware.h"
#include "util/suggest.h"

#include <limits.h>
#include <string.h>

#define SECTION_NAME_SIZE (BOARD_ID_SIZE + 16)

static int set_defaults(const struct key *keys, void *owner, struct place at, struct error *err)
{
	for (const struct key *key = keys; key->name; key++) {
		char text[PATH_MAX];
		struct value value = { { at.path, at.line, key->name }, text, .directory = "" };

		TEXT_COPY(text, key->initial);
		if (key->initial && key->read(&value, key_field(key, owner), err) < 0)
			return -1;
	}
	return 0;
}

void keys_free_fields(const struct key *keys, void *owner)
{
	for (const struct key *key = keys; key->name; key++) {
		if (key->kind == FIELD_TEXT)
			free(*(char **)key_field(key, owner));
		if (key->kind == FIELD_LIST)
			text_list_done(key_field(key, owner));
	}
}

static const struct key *find_key(const struct key *keys, const char *name)
{
	for (; keys->name; keys++)
		if (text_equal(keys->name, name))
			return keys;
	return NULL;
}

static int refuse_key(const struct place *at, const struct key *keys,
		      const char *const *plugin_keys, struct error *err)
{
	struct suggestion suggestion = { at->key };

	for (const struct key_section *other = key_sections; other->name; other++)
		if (other->keys != keys && find_key(other->keys, at->key))
			return place_error(at, err, REMEDY("move it to [%s]", other->name),
					   "unknown key in this section");
	for (; plugin_keys && *plugin_keys; plugin_keys++)
		suggestion_consider(&suggestion, *plugin_keys);
	for (; keys->name; keys++)
		suggestion_consider(&suggestion, keys->name);
	if (suggestion_is_close(&suggestion))
		return place_error(at, err, REMEDY("did you mean %s?", suggestion.nearest),
				   "unknown key");
	return place_error(at, err, "see node-resource.ini(5) for all",
			   "unknown key, and the nearest is %s", suggestion.nearest);
}

static struct value value_of(const struct config *config, const char *directory,
			     struct ini_entry *entry)
{
	return (struct value){ .at = { config->path, entry->line, entry->key },
			       .text = syntax_trim(entry->value),
			       .directory = directory,
			       .comment_lists_items = entry->comment_lists_items,
			       .is_public = config->is_public };
}

/*
 * `scrub` is both a key of ours, for when to scrub, and a plugin's key, for the command that does
 * it. Only a value with a path or arguments is taken for a command, so that a misspelt "always" is
 * never run as a program.
 */
static bool is_scrub_command(const struct ini_entry *entry)
{
	char start[32];

	if (!text_equal(entry->key, "scrub"))
		return false;
	TEXT_COPY(start, entry->value);
	start[strcspn(start, ";#")] = '\0';
	syntax_lower(start);

	const char *words = syntax_trim(syntax_unquote(syntax_trim(start)));

	return strpbrk(words, BLANKS "/") && !text_starts_with(words, "between");
}

static int check_repeated_keys(const struct config *config, const struct ini_section *section,
			       struct error *err)
{
	for (size_t i = 0; i < section->entry_count; i++) {
		const struct ini_entry *again = &section->entries[i];
		struct place at = { config->path, again->line, again->key };

		for (const struct ini_entry *first = section->entries; first < again; first++)
			if (text_equal(first->key, again->key) &&
			    is_scrub_command(first) == is_scrub_command(again))
				return place_error(&at, err, "keep one, and join lists with commas",
						   "already set on line %u", first->line);
	}
	return 0;
}

static int read_keys(const struct config *config, const char *directory,
		     struct ini_section *section, const struct key *keys, void *owner,
		     struct error *err)
{
	for (size_t i = 0; i < section->entry_count; i++) {
		struct value value = value_of(config, directory, &section->entries[i]);
		const struct key *key = find_key(keys, value.at.key);

		if (!key)
			return refuse_key(&value.at, keys, NULL, err);
		if (key->read(&value, key_field(key, owner), err) < 0)
			return -1;
	}
	return 0;
}

static int add_setting(struct type_config *type, struct value *value, struct error *err)
{
	struct setting *setting = APPEND(type->settings, type->setting_count);

	if (!setting || !(setting->key = strdup(value->at.key)))
		return error_oom(err);
	setting->line = value->at.line;
	return value_setting(value, &setting->value, err);
}

static int refuse_no_plugin(const struct config *config, const struct type_config *type,
			    struct error *err)
{
	for (size_t i = 0; i < type->setting_count; i++) {
		struct place at = { config->path, type->settings[i].line, type->settings[i].key };
		struct suggestion suggestion = { at.key };

		suggestion_consider(&suggestion, "plugin");
		if (suggestion_is_close(&suggestion))
			return refuse_key(&at, type_keys, NULL, err);
	}
	return place_error((&(struct place){ config->path, type->line, "plugin" }), err,
			   "add one, such as plugin = sim", "[type.%s] names no plugin",
			   type->name);
}

static int check_type(const struct config *config, const struct type_config *type,
		      struct error *err)
{
	size_t boards = 0;

	if (!type->plugin)
		return refuse_no_plugin(config, type, err);
	if (!strchr(type->plugin, '/') &&
	    (!text_is_id(type->plugin) || type->plugin[strlen(type->plugin) - 1] == '.'))
		return place_error((&(struct place){ config->path, type->plugin_line, "plugin" }),
				   err, "write one plugin's name or path", "%s is not valid",
				   SHOW(type->plugin));
	for (size_t i = 0; i < config->type_count; i++)
		boards += config->types[i].allowed_count;
	if (boards > CONFIG_MAX_BOARDS)
		return place_error((&(struct place){ config->path, type->allowed_line, "allowed" }),
				   err, "list fewer", "more than %d boards on the node",
				   CONFIG_MAX_BOARDS);
	return 0;
}

static int read_type(struct config *config, const char *directory, struct ini_section *section,
		     struct error *err)
{
	const char *name = section->name + strlen(TYPE_PREFIX);
	struct place at = { config->path, section->line };

	if (!text_is_id(name) || strlen(name) >= TYPE_NAME_SIZE)
		return place_error(&at, err,
				   REMEDY("use 1 to %d characters of A-Z a-z 0-9 _ . + -, starting "
					  "with a letter or digit",
					  TYPE_NAME_SIZE - 1),
				   "[%s] has no valid name", section->name);
	if (config->type_count == CONFIG_MAX_TYPES)
		return place_error(&at, err, "merge some", "more than %d types", CONFIG_MAX_TYPES);

	struct type_config *type = APPEND(config->types, config->type_count);

	if (!type)
		return error_oom(err);
	type->line = section->line;
	type->name = strdup(name);
	if (!type->name)
		return error_oom(err);
	if (set_defaults(type_keys, type, at, err) < 0)
		return -1;
	for (size_t i = 0; i < section->entry_count; i++) {
		struct value value = value_of(config, directory, &section->entries[i]);
		const struct key *key = find_key(type_keys, value.at.key);

		if (text_equal(value.at.key, "plugin"))
			type->plugin_line = value.at.line;
		if ((key && !is_scrub_command(&section->entries[i])
			     ? key->read(&value, key_field(key, type), err)
			     : add_setting(type, &value, err)) < 0)
			return -1;
	}
	return check_type(config, type, err);
}

static int read_board(struct config *config, const char *directory, struct ini_section *section,
		      struct error *err)
{
	const char *id = section->name + strlen(BOARD_PREFIX);
	struct place at = { config->path, section->line };

	if (!hardware_is_id(id))
		return place_error(&at, err, "write an id that fpgalease status shows",
				   "[%s] has no valid id", section->name);

	struct board_config *board = APPEND(config->boards.items, config->boards.count);

	if (!board || !(board->id = strdup(id)))
		return error_oom(err);
	board->line = section->line;
	if (read_keys(config, directory, section, board_keys, board, err) < 0)
		return -1;
	if (board->console && strlen(board->console) >= NODE_PATH_SIZE)
		return place_error(&at, err, "use a link to it",
				   "the console's path is longer than %d bytes",
				   NODE_PATH_SIZE - 1);
	return board_check_repeats(config, err);
}

/* `lowered` is the section's name in lower case. */
static int refuse_section(const struct config *config, const struct ini_section *section,
			  char *lowered, struct error *err)
{
	struct place at = { config->path, section->line };
	size_t first = strcspn(lowered, BLANKS ".:_-/");
	const char *rest = section->name + first + (lowered[first] != '\0');
	struct suggestion suggestion = { lowered };

	lowered[first] = '\0';
	suggestion_consider(&suggestion, "type");
	suggestion_consider(&suggestion, "fpga");
	suggestion_consider(&suggestion, "oci");
	suggestion_consider(&suggestion, "board");
	if (!suggestion_is_close(&suggestion))
		return place_error(&at, err,
				   "the sections are [fpga], [oci], [type.NAME] and [board.ID]",
				   "unknown section [%s]", section->name);
	if (text_equal(suggestion.nearest, "board"))
		return place_error(&at, err,
				   REMEDY("did you mean [board.%s]?", *rest ? rest : "ID"),
				   "unknown section [%s]", section->name);
	if (*rest || text_equal(suggestion.nearest, "type"))
		return place_error(&at, err,
				   REMEDY("did you mean [type.%s]?", *rest ? rest : "NAME"),
				   "unknown section [%s]", section->name);
	return place_error(&at, err, REMEDY("did you mean [%s]?", suggestion.nearest),
			   "unknown section [%s]", section->name);
}

static int read_section(struct config *config, const char *directory, struct ini_section *section,
			struct error *err)
{
	char lowered[SECTION_NAME_SIZE];

	if (check_repeated_keys(config, section, err) < 0)
		return -1;
	TEXT_COPY(lowered, section->name);
	syntax_lower(lowered);
	if (text_starts_with(lowered, TYPE_PREFIX))
		return read_type(config, directory, section, err);
	if (text_starts_with(lowered, BOARD_PREFIX))
		return read_board(config, directory, section, err);
	for (const struct key_section *known = key_sections; known->name; known++)
		if (text_equal(known->name, lowered))
			return read_keys(config, directory, section, known->keys, config, err);
	return refuse_section(config, section, lowered, err);
}

/* Removes the blanks from a name such as "type . A", and refuses one that an earlier section has.
 */
static int check_section_name(const struct config *config, const struct ini *ini,
			      struct ini_section *section, struct error *err)
{
	struct place at = { config->path, section->line };
	char *rest = section->name, tidy[SECTION_NAME_SIZE];
	const char *first = syntax_trim(strsep(&rest, "."));

	if (!TEXT_FORMAT(tidy, "%s%s%s", first, rest ? "." : "", rest ? syntax_trim(rest) : ""))
		return place_error(&at, err,
				   REMEDY("a type's has at most %d characters, and a board's %d",
					  TYPE_NAME_SIZE - 1, BOARD_ID_SIZE - 1),
				   "the section's name is too long");
	memcpy(section->name, tidy, strlen(tidy) + 1);
	for (const struct ini_section *other = ini->sections; other < section; other++)
		if (syntax_compare(other->name, tidy) == 0)
			return place_error(&at, err, "merge the two", "[%s] is already on line %u",
					   tidy, other->line);
	return 0;
}

int keys_read(struct config *config, const char *directory, struct ini *ini, struct error *err)
{
	struct place at = { config->path };

	if (set_defaults(fpga_keys, config, at, err) < 0 ||
	    set_defaults(oci_keys, config, at, err) < 0)
		return -1;
	for (size_t i = 0; i < ini->section_count; i++)
		if (check_section_name(config, ini, &ini->sections[i], err) < 0 ||
		    read_section(config, directory, &ini->sections[i], err) < 0)
			return -1;
	return 0;
}

int config_check_settings(const struct config *config, const struct type_config *type,
			  const char *const *plugin_keys, struct error *err)
{
	for (size_t i = 0; i < type->setting_count; i++) {
		struct place at = { config->path, type->settings[i].line, type->settings[i].key };
		const char *const *key = plugin_keys;

		while (key && *key && syntax_compare(*key, at.key) != 0)
			key++;
		if (key && *key)
			continue;
		if (text_equal(at.key, "scrub"))
			return place_error(&at, err, "write always, between-users or never",
					   "this plugin takes no command");
		return refuse_key(&at, type_keys, plugin_keys, err);
	}
	return 0;
}
