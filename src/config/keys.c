/* SPDX-License-Identifier: Apache-2.0 */
#include "config/keys.h"

#include "config/syntax.h"
#include "config/value.h"
#include "util/suggest.h"

#include <string.h>

#define TYPE_PREFIX "type."

struct key {
	const char *name;
	value_reader *read;
	size_t offset;
};

#define OF_NODE(field) offsetof(struct config, field)
#define OF_TYPE(field) offsetof(struct type_config, field)

static const struct key fpga_keys[] = {
	{ "enabled", value_boolean, OF_NODE(enabled) },
	{ "state_dir", value_path, OF_NODE(state_dir) },
	{ "plugin_dir", value_path, OF_NODE(plugin_dir) },
	{ "cgroup_version", value_cgroup_version, OF_NODE(cgroup_version) },
	{ "cgroup_parent", value_cgroup, OF_NODE(cgroup_parent) },
	{ "guard", value_guard, 0 },
	{ "executor_group", value_text, OF_NODE(executor_group) },
	{ "start_timeout", value_time, OF_NODE(start_timeout_ms) },
	{ "history_size", value_number, OF_NODE(history_size) },
	{ "ip_repository", value_repositories, OF_NODE(ip_repository) },
	{ "ip_trusted_keys", value_paths, OF_NODE(ip_trusted_keys) },
	{ "ip_credentials", value_secrets_path, OF_NODE(ip_credentials) },
	{ "ip_ca_file", value_path, OF_NODE(ip_ca_file) },
	{ "ip_proxy", value_proxy, OF_NODE(ip_proxy) },
	{ "ip_stall_timeout", value_timeout, OF_NODE(ip_stall_timeout_ms) },
	{ "cache_ttl", value_time, OF_NODE(cache_ttl_ms) },
	{ "cache_size", value_size, OF_NODE(cache_size) },
	{ "max_image_size", value_size, OF_NODE(max_image_size) },
	{ 0 },
};

static const struct key oci_keys[] = {
	{ "runtime", value_program, OF_NODE(oci_runtime) },
	{ "allow_env", value_boolean, OF_NODE(oci_allow_env) },
	{ 0 },
};

static const struct key type_keys[] = {
	{ "plugin", value_program, OF_TYPE(plugin) },
	{ "allowed", value_allowed, 0 },
	{ "count", value_count, OF_TYPE(count) },
	{ "scrub", value_scrub, OF_TYPE(scrub) },
	{ "scrub_ip", value_ip, OF_TYPE(scrub_ip) },
	{ "program_timeout", value_timeout, OF_TYPE(program_timeout_ms) },
	{ "probe_timeout", value_timeout, OF_TYPE(probe_timeout_ms) },
	{ "tenant_programs", value_boolean, OF_TYPE(tenant_programs) },
	{ "assume_unchanged", value_boolean, OF_TYPE(assume_unchanged) },
	{ "user_images", value_boolean, OF_TYPE(user_images) },
	{ "allow_users", value_users, OF_TYPE(allow_users) },
	{ "allow_groups", value_groups, OF_TYPE(allow_groups) },
	{ "allow_images", value_images, OF_TYPE(allow_images) },
	{ "max_boards_per_user", value_number, OF_TYPE(max_boards_per_user) },
	{ "min_reprogram_interval", value_time, OF_TYPE(min_reprogram_interval_ms) },
	{ "max_lease_time", value_time, OF_TYPE(max_lease_time_ms) },
	{ 0 },
};

static const struct {
	const char *name;
	const struct key *keys;
} sections[] = { { "fpga", fpga_keys }, { "oci", oci_keys }, { TYPE_PREFIX "NAME", type_keys } };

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

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (sections[i].keys != keys && find_key(sections[i].keys, at->key))
			return place_error(at, err, REMEDY("move it to [%s]", sections[i].name),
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
 * A plugin may have a key named scrub too, for a command, and a type may give both. A command has
 * a path or arguments, so that a misspelt policy is never run.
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

static int read_node_section(struct config *config, const char *directory,
			     struct ini_section *section, const struct key *keys, struct error *err)
{
	for (size_t i = 0; i < section->entry_count; i++) {
		struct value value = value_of(config, directory, &section->entries[i]);
		const struct key *key = find_key(keys, value.at.key);

		if (!key)
			return refuse_key(&value.at, keys, NULL, err);
		if (key->read(&value, (char *)config + key->offset, err) < 0)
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
	*type = (struct type_config){ .name = strdup(name),
				      .line = section->line,
				      .allowed_line = section->line,
				      .count = -1,
				      .program_timeout_ms = 300000,
				      .probe_timeout_ms = 60000 };
	if (!type->name)
		return error_oom(err);
	for (size_t i = 0; i < section->entry_count; i++) {
		struct value value = value_of(config, directory, &section->entries[i]);
		const struct key *key = find_key(type_keys, value.at.key);

		if (text_equal(value.at.key, "plugin"))
			type->plugin_line = value.at.line;
		if ((key && !is_scrub_command(&section->entries[i])
			     ? key->read(&value, (char *)type + key->offset, err)
			     : add_setting(type, &value, err)) < 0)
			return -1;
	}
	return check_type(config, type, err);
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
	if (!suggestion_is_close(&suggestion))
		return place_error(&at, err, "the sections are [fpga], [oci] and [type.NAME]",
				   "unknown section [%s]", section->name);
	if (*rest || text_equal(suggestion.nearest, "type"))
		return place_error(&at, err,
				   REMEDY("did you mean [type.%s]?", *rest ? rest : "NAME"),
				   "unknown section [%s]", section->name);
	return place_error(&at, err, REMEDY("did you mean [%s]?", suggestion.nearest),
			   "unknown section [%s]", section->name);
}

int keys_read_section(struct config *config, const char *directory, struct ini_section *section,
		      struct error *err)
{
	char lowered[INI_SECTION_SIZE];

	if (check_repeated_keys(config, section, err) < 0)
		return -1;
	TEXT_COPY(lowered, section->name);
	syntax_lower(lowered);
	if (text_starts_with(lowered, TYPE_PREFIX))
		return read_type(config, directory, section, err);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (text_equal(sections[i].name, lowered))
			return read_node_section(config, directory, section, sections[i].keys, err);
	return refuse_section(config, section, lowered, err);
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
