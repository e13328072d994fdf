/* SPDX-License-Identifier: Apache-2.0 */
/* The work behind the functions of catalog.h, which describes it. */
#pragma once

#include "image/job_child.h"

extern const struct fetcher fetcher;

int add_image(const struct job *job, struct added *ret, struct error *err);
int remove_image(const struct job *job, struct error *err);
int list_images(const struct job *job, struct error *err);
int prune_cache(const struct job *job, struct removed *ret, struct error *err);
int hash_image(const struct job *job, char sha256[SHA256_HEX_SIZE], struct error *err);
int locate_image(const struct job *job, struct error *err);
int check_credentials(const struct config *config, struct error *err);
int check_keys(const struct config *config, struct error *err);
int check_repository(const struct job *job, struct error *err);

/* plugin_source.c */
ask_fn ask_plugin;
/* Has the parent run the plugin's download for the job's type at `index`. */
int download_through_parent(size_t index, const char *ip, const char *path, struct error *err);

/* visit.c: one directory of the job's repository. */
struct repository_visit {
	const struct job *job;
	struct http *http;                /* NULL unless the repository is on a server */
	const char *directory;            /* "" for the repository's top */
	const struct catalog_type *owner; /* the type whose directory it is, or NULL */
};

/* Calls `each` for the directory of each of the job's types, and then for the top. */
int visit_repository(const struct job *job,
		     int (*each)(const struct repository_visit *visit, struct error *err),
		     struct error *err);
