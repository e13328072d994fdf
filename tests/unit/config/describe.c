/* SPDX-License-Identifier: Apache-2.0 */
#include "describe.h"

#include <inttypes.h>

static void text(FILE *out, const char *key, const char *value)
{
	if (value)
		fprintf(out, "%s=<%s>\n", key, value);
}

static void number(FILE *out, const char *key, int64_t value)
{
	fprintf(out, "%s=%" PRId64 "\n", key, value);
}

static void list(FILE *out, const char *key, const struct text_list *values)
{
	fprintf(out, "%s=", key);
	for (size_t i = 0; i < values->count; i++)
		fprintf(out, "<%s>", values->items[i]);
	fputc('\n', out);
}

static void describe_allowed(FILE *out, const struct type_config *type)
{
	fputs("allowed=", out);
	for (size_t i = 0; i < type->allowed_count; i++) {
		for (size_t j = 0; j < type->allowed[i].part_count; j++) {
			const struct allowed_part *part = &type->allowed[i].parts[j];

			fputs(j ? "+" : "<", out);
			if (part->form == ALLOWED_NUMBER)
				fprintf(out, "%c %u:%u", part->device.kind, part->device.major,
					part->device.minor);
			else
				fprintf(out, "%s %s", part->form == ALLOWED_ID ? "id" : "path",
					part->text);
		}
		fputc('>', out);
	}
	fputc('\n', out);
}

static void describe_type(FILE *out, const struct type_config *type)
{
	text(out, "type", type->name);
	text(out, "plugin", type->plugin_path);
	describe_allowed(out, type);
	number(out, "count", type->count);
	number(out, "scrub", type->scrub);
	text(out, "scrub_ip", type->scrub_ip);
	number(out, "program_timeout", type->program_timeout_ms);
	number(out, "probe_timeout", type->probe_timeout_ms);
	number(out, "tenant_programs", type->tenant_programs);
	number(out, "assume_unchanged", type->assume_unchanged);
	number(out, "load_ahead", type->load_ahead);
	number(out, "max_overtakes", type->max_overtakes);
	number(out, "user_images", type->user_images);
	list(out, "allow_users", &type->allow_users);
	list(out, "allow_groups", &type->allow_groups);
	list(out, "allow_images", &type->allow_images);
	number(out, "max_boards_per_user", type->max_boards_per_user);
	number(out, "min_reprogram_interval", type->min_reprogram_interval_ms);
	number(out, "max_lease_time", type->max_lease_time_ms);
	number(out, "default_lease_time", type->default_lease_time_ms);
	for (size_t i = 0; i < type->setting_count; i++)
		text(out, type->settings[i].key, type->settings[i].value);
}

char *describe(const struct config *config)
{
	char *description = NULL;
	size_t size;
	FILE *out = open_memstream(&description, &size);

	if (!out)
		abort();
	fputc('\n', out);
	number(out, "enabled", config->enabled);
	text(out, "state_dir", config->state_dir);
	text(out, "plugin_dir", config->plugin_dir);
	number(out, "cgroup_version", config->cgroup_version);
	text(out, "cgroup_parent", config->cgroup_parent);
	fputs("guard=", out);
	for (size_t i = 0; config_guard(config, CGROUP_V1, i); i++)
		fprintf(out, "<%s>",
			i < config->guard.count ? config_guard(config, CGROUP_V1, i) : "auto");
	fputc('\n', out);
	text(out, "executor_group", config->executor_group);
	number(out, "start_timeout", config->start_timeout_ms);
	number(out, "history_size", config->history_size);
	list(out, "ip_repository", &config->ip_repository);
	list(out, "ip_trusted_keys", &config->ip_trusted_keys);
	text(out, "ip_credentials", config->ip_credentials);
	text(out, "ip_ca_file", config->ip_ca_file);
	text(out, "ip_proxy", config->ip_proxy);
	number(out, "ip_stall_timeout", config->ip_stall_timeout_ms);
	number(out, "cache_ttl", config->cache_ttl_ms);
	number(out, "cache_size", (int64_t)config->cache_size);
	number(out, "max_image_size", (int64_t)config->max_image_size);
	text(out, "runtime", config->oci_runtime);
	number(out, "allow_env", config->oci_allow_env);
	for (size_t i = 0; i < config->type_count; i++)
		describe_type(out, &config->types[i]);
	EACH (board, config->boards) {
		text(out, "board", board->id);
		text(out, "name", board->name);
		list(out, "labels", &board->labels);
		text(out, "console", board->console);
		list(out, "power_cycle", &board->power_cycle);
	}
	fclose(out);
	return description;
}
