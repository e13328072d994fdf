/* SPDX-License-Identifier: Apache-2.0 */
/* node-resource.ini, read and checked. Times are in milliseconds and sizes in bytes. */
#pragma once

#include "util/device.h"
#include "util/error.h"
#include "util/text.h"

#define CONFIG_MAX_TYPES 64
#define CONFIG_MAX_BOARDS 1024 /* on one node */
#define CONFIG_MAX_FILE_SIZE (1 << 20)
#define CONFIG_MAX_KEYS 64    /* in one section */
#define CONFIG_MAX_PARTS 64   /* of one entry of `allowed` */
#define CONFIG_MAX_GLOBS 128  /* in all of `allowed` */
#define CONFIG_MAX_ITEMS 4096 /* in any other list */

enum cgroup_version {
	CGROUP_AUTO,
	CGROUP_V1,
	CGROUP_V2
};
enum scrub_policy {
	SCRUB_BETWEEN_USERS,
	SCRUB_ALWAYS,
	SCRUB_NEVER
};

/* Whether the cgroup of logins is guarded where that can be done. */
enum auto_guard {
	AUTO_GUARD_BY_DEFAULT,
	AUTO_GUARD_ON,
	AUTO_GUARD_OFF
};
#define LOGIN_CGROUP "user.slice"
#define POD_CGROUP "kubepods" /* the kubelet's; under systemd it is a slice */

struct allowed_part {
	enum {
		ALLOWED_ID,
		ALLOWED_PATH,
		ALLOWED_NUMBER
	} form;
	char *text; /* an id, an absolute path or glob, or "major:minor" in plain decimal */
	struct device device; /* for ALLOWED_NUMBER */
};

bool allowed_part_is_glob(const struct allowed_part *part);

/* One entry of `allowed`: the parts that + joins. */
struct allowed_entry {
	struct allowed_part *parts;
	size_t part_count;
};

/* A key that is left to the plugin. The key is in lower case. */
struct setting {
	char *key, *value;
	unsigned int line;
};

struct type_config {
	char *name;        /* as the file spells it; an id shorter than TYPE_NAME_SIZE */
	char *plugin;      /* as written */
	char *plugin_path; /* absolute */
	unsigned int line, plugin_line, allowed_line;
	struct allowed_entry *allowed; /* none means auto */
	size_t allowed_count;
	int count; /* -1: all */
	enum scrub_policy scrub;
	char *scrub_ip;             /* or NULL */
	int64_t program_timeout_ms; /* for program, scrub and download */
	int64_t probe_timeout_ms;   /* for every other vendor call */
	bool tenant_programs, assume_unchanged, user_images, load_ahead;
	unsigned int max_overtakes;
	struct text_list allow_users, allow_groups, allow_images; /* empty: no rule */
	unsigned int max_boards_per_user;                         /* 0: no limit */
	int64_t min_reprogram_interval_ms, max_lease_time_ms;     /* 0: no limit */
	int64_t default_lease_time_ms;
	struct setting *settings;
	size_t setting_count;
};

/* A [board.ID] section. */
struct board_config {
	char *id; /* as the file spells it */
	unsigned int line;
	char *name, *console;         /* or NULL */
	struct text_list labels;      /* LABEL or LABEL=VALUE */
	struct text_list power_cycle; /* a tool and its arguments; empty if there is none */
};

struct config {
	char *path;
	char *bytes; /* the file as config_load() read it */
	size_t size;
	uint64_t hash;  /* changes with the file's contents, and with the release that reads them */
	bool is_public; /* every user can read the file */
	bool enabled;
	char *state_dir, *plugin_dir; /* absolute */
	enum cgroup_version cgroup_version;
	char *cgroup_parent;    /* beneath the hierarchy's mount, or absolute */
	struct text_list guard; /* the cgroups that the file names */
	enum auto_guard auto_guard;
	char *executor_group; /* or NULL */
	int64_t start_timeout_ms;
	unsigned int history_size; /* events */

	struct text_list ip_repository, ip_trusted_keys;
	char *ip_credentials, *ip_ca_file, *ip_proxy; /* or NULL */
	int64_t ip_stall_timeout_ms, cache_ttl_ms;
	uint64_t cache_size, max_image_size;

	char *oci_runtime; /* or NULL */
	bool oci_allow_env;

	struct type_config *types; /* in the file's order */
	size_t type_count;
	struct {
		struct board_config *items;
		size_t count;
	} boards;
};

/*
 * Refuses a file that trust_check() does. With `optional` a missing file gives the defaults.
 * Release *ret with config_free().
 */
int config_load(const char *path, bool optional, struct config **ret, struct error *err);
/* The same for bytes in memory; `path` is for messages and relative names. */
int config_parse(const char *path, const char *bytes, size_t size, struct config **ret,
		 struct error *err);
void config_free(struct config *config);
/* Whether config_load() would now read something else, or fail to read it. */
bool config_file_has_changed(const struct config *config);

/* The cgroups to guard, then NULL. Those from guard.count on are the ones of `auto`. */
const char *config_guard(const struct config *config, enum cgroup_version version, size_t index);
/* These ignore letter case, and give NULL if there is none. */
const struct type_config *config_find_type(const struct config *config, const char *name);
const struct board_config *config_find_board(const struct config *config, const char *id);
const struct setting *config_find_setting(const struct type_config *type, const char *key);
/* Fails for a setting that is not among `plugin_keys`, suggesting the nearest key of either. */
int config_check_settings(const struct config *config, const struct type_config *type,
			  const char *const *plugin_keys, struct error *err);
