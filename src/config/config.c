/* SPDX-License-Identifier: Apache-2.0 */
#include "config/config.h"

#include "config/keys.h"
#include "config/syntax.h"
#include "config/value.h"
#include "paths.h"
#include "util/file.h"
#include "util/trust.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static const struct ini_format format = { .max_sections = CONFIG_MAX_TYPES + CONFIG_MAX_BOARDS + 2,
					  .max_keys = CONFIG_MAX_KEYS,
					  .sections_are = "64 types or 1024 boards" };

static void type_done(struct type_config *type)
{
	for (size_t i = 0; i < type->allowed_count; i++) {
		for (size_t j = 0; j < type->allowed[i].part_count; j++)
			free(type->allowed[i].parts[j].text);
		free(type->allowed[i].parts);
	}
	for (size_t i = 0; i < type->setting_count; i++) {
		free(type->settings[i].key);
		free(type->settings[i].value);
	}
	keys_free_fields(type_keys, type);
	free(type->name);
	free(type->plugin_path);
	free(type->allowed);
	free(type->settings);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (size_t i = 0; i < config->type_count; i++)
		type_done(&config->types[i]);
	EACH (board, config->boards) {
		keys_free_fields(board_keys, board);
		free(board->id);
	}
	free(config->boards.items);
	keys_free_fields(fpga_keys, config);
	keys_free_fields(oci_keys, config);
	text_list_done(&config->guard);
	free(config->path);
	free(config->bytes);
	free(config->types);
	free(config);
}

static void discard_config(struct config **config)
{
	config_free(*config);
}

static int find_directory(const char *path, char directory[PATH_MAX], struct error *err)
{
	*directory = '\0';
	errno = ENAMETOOLONG;
	if ((*path != '/' && !getcwd(directory, PATH_MAX)) ||
	    !text_append(directory, PATH_MAX, "/%s", path))
		return error_raise(err, REASON_SETTING, "give its absolute path",
				   "cannot tell where %s is: %m", path);
	*strrchr(directory, '/') = '\0';
	return 0;
}

static int locate_plugin(const struct config *config, struct type_config *type, struct error *err)
{
	const char *extension = strrchr(type->plugin, '.');
	char path[PATH_MAX];

	if (*type->plugin == '/') {
		TEXT_COPY(path, type->plugin);
	} else {
		TEXT_FORMAT(path, "%s/%s%s", config->plugin_dir, type->plugin,
			    extension && syntax_compare(extension, ".so") == 0 ? "" : ".so");

		char *name = strrchr(path, '/');

		if (strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") && access(path, F_OK) < 0)
			syntax_lower(name);
	}
	type->plugin_path = strdup(path);
	return type->plugin_path ? 0 : error_oom(err);
}

static int refuse_size(const char *path, struct error *err)
{
	return error_raise(err, REASON_SETTING, "check that it is the configuration file",
			   "%s is larger than %d MiB", path, CONFIG_MAX_FILE_SIZE >> 20);
}

/* `file` is NULL for bytes in memory, whose paths are not looked up. */
static int parse(const char *path, const char *bytes, size_t size, const struct stat *file,
		 struct config **ret, struct error *err)
{
	CLEANUP(discard_config) struct config *config = calloc(1, sizeof(*config));
	CLEANUP(ini_done) struct ini ini = { 0 };
	char directory[PATH_MAX];

	if (!config || !(config->path = strdup(path)))
		return error_oom(err);
	if (size > CONFIG_MAX_FILE_SIZE)
		return refuse_size(path, err);
	if (find_directory(path, directory, err) < 0 ||
	    ini_read(path, size ? bytes : "", size, &format, &ini, err) < 0)
		return -1;
	config->is_public = !file || (file->st_mode & S_IROTH);
	/* Another release may have other defaults, and so read the same text differently. */
	config->hash = ini.hash ^ text_hash(VERSION);
	if (keys_read(config, directory, &ini, err) < 0)
		return -1;
	for (size_t i = 0; i < config->type_count; i++)
		if (locate_plugin(config, &config->types[i], err) < 0)
			return -1;
	if (allowed_check_repeats(config, file != NULL, err) < 0)
		return -1;
	*ret = TAKE(config);
	return 0;
}

int config_parse(const char *path, const char *bytes, size_t size, struct config **ret,
		 struct error *err)
{
	return parse(path, bytes, size, NULL, ret, err);
}

int config_load(const char *path, bool optional, struct config **ret, struct error *err)
{
	AUTO_FREE char *bytes = NULL;
	struct stat st;

	if (trust_check(path, "the configuration file", err) < 0) {
		if (errno != ENOENT)
			return -1;
		if (optional)
			return config_parse(path, "", 0, ret, err);
		return error_raise(
			err, REASON_SETTING,
			"write one with fpgalease init --write, or name another with --config",
			"%s", err->message);
	}

	/* O_NONBLOCK, so that a pipe is refused instead of awaited. */
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	bool opened = fd >= 0 && fstat(fd, &st) == 0;

	if (opened && !S_ISREG(st.st_mode))
		return error_raise(err, REASON_SETTING, "name the configuration file itself",
				   "%s is not a regular file", path);

	ssize_t size = opened ? file_read_all(fd, CONFIG_MAX_FILE_SIZE, &bytes) : -1;

	if (size >= 0) {
		if (parse(path, bytes, size, &st, ret, err) < 0)
			return -1;
		(*ret)->bytes = TAKE(bytes);
		(*ret)->size = size;
		return 0;
	}
	if (errno == ENOMEM)
		return error_oom(err);
	if (errno == EFBIG)
		return refuse_size(path, err);
	return error_raise(err, REASON_SETTING, "check that it is readable (mode 644)",
			   "cannot read %s: %m", path);
}

bool config_file_has_changed(const struct config *config)
{
	AUTO_CLOSE int fd = open(config->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	AUTO_FREE char *bytes = NULL;

	return fd < 0 || !config->bytes ||
	       file_read_all(fd, CONFIG_MAX_FILE_SIZE, &bytes) != (ssize_t)config->size ||
	       memcmp(bytes, config->bytes, config->size) != 0;
}

const char *config_guard(const struct config *config, enum cgroup_version version, size_t index)
{
	/* On v1, a guard on the pods' cgroup would keep those that have a board from starting. */
	static const char *const automatic[] = { LOGIN_CGROUP, POD_CGROUP, POD_CGROUP ".slice" };
	size_t count = version == CGROUP_V2 ? COUNT_OF(automatic) : 1;

	if (index < config->guard.count)
		return config->guard.items[index];
	index -= config->guard.count;
	return index < count && config->auto_guard != AUTO_GUARD_OFF ? automatic[index] : NULL;
}

const struct type_config *config_find_type(const struct config *config, const char *name)
{
	for (size_t i = 0; name && i < config->type_count; i++)
		if (syntax_compare(config->types[i].name, name) == 0)
			return &config->types[i];
	return NULL;
}

const struct board_config *config_find_board(const struct config *config, const char *id)
{
	EACH (board, config->boards)
		if (syntax_compare(board->id, id) == 0)
			return board;
	return NULL;
}

const struct setting *config_find_setting(const struct type_config *type, const char *key)
{
	for (size_t i = 0; i < type->setting_count; i++)
		if (syntax_compare(type->settings[i].key, key) == 0)
			return &type->settings[i];
	return NULL;
}
