/* SPDX-License-Identifier: Apache-2.0 */
/* Readers of one key's value. Each stores its result in `field`, whose type is noted beside it. */
#pragma once

#include "config/config.h"
#include "config/place.h"

struct value {
	struct place at;
	char *text;            /* readers may change it */
	const char *directory; /* of the file, for relative names */
	bool comment_lists_items;
	bool is_public; /* every user can read the file */
};

typedef int value_reader(struct value *value, void *field, struct error *err);

/* value.c */
value_reader value_boolean;        /* bool */
value_reader value_cgroup_version; /* enum cgroup_version */
value_reader value_scrub;          /* enum scrub_policy */
value_reader value_number;         /* unsigned int */
value_reader value_count;          /* int */
value_reader value_time;           /* int64_t */
value_reader value_duration;       /* int64_t, with a unit */
value_reader value_timeout;        /* int64_t, above 0 */
value_reader value_size;           /* uint64_t, above 0 */
/* char *, which an empty value leaves as it is */
value_reader value_text, value_proxy, value_path, value_secrets_path, value_program, value_cgroup,
	value_ip;
value_reader value_setting; /* char * */

/* list.c: struct text_list */
value_reader value_users, value_groups, value_images, value_paths, value_repositories;
value_reader value_labels;
value_reader value_guard; /* the whole struct config */

/* board.c */
value_reader value_name;    /* char * */
value_reader value_command; /* struct text_list */
/* Refuses the file's last board if its name or console is also an earlier one's. */
int board_check_repeats(const struct config *config, struct error *err);

/* allowed.c: the whole struct type_config */
value_reader value_allowed;
/* repeats.c: refuses a board listed twice. With `look`, paths are compared by their devices. */
int allowed_check_repeats(const struct config *config, bool look, struct error *err);

/* What the readers share. */
int value_ambiguous(const struct value *value, char marker, struct error *err);
/* Cuts a comment that touches a list, or refuses it where it could be more items. */
int value_cut_list_comment(struct value *value, struct error *err);
/* Refuses a glob that reads as if it matched more than it does. */
int value_check_glob(const struct value *value, const char *glob, struct error *err);
/* The caller frees *ret. */
int value_resolve(const struct value *value, const char *path, char **ret, struct error *err);
int value_check_cgroup(const struct value *value, char *path, struct error *err);
