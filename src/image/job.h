/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A job is one piece of work on repositories or the cache, done by a child process. The child is
 * fpgalease-fetch, except for a peek: that is on the path of every request and needs neither
 * libcurl nor libcrypto, so a plain fork does it.
 */
#pragma once

#include "image/catalog.h"

enum job_kind {
	JOB_PEEK,
	JOB_GET,
	JOB_ADD,
	JOB_REMOVE,
	JOB_LIST,
	JOB_PRUNE,
	JOB_HASH,
	JOB_LOCATE,
	JOB_CHECK_CREDENTIALS,
	JOB_CHECK_KEYS,
	JOB_CHECK_REPOSITORY,
};

/* The arguments of the function in image.h or catalog.h that has the job's name. */
struct job {
	enum job_kind kind;
	struct catalog catalog;
	const char *repository, *ip, *sha256, *file, *unpacked;
	const struct account *reader;
	bool for_type, force, all;

	/* For the parent alone. */
	struct catalog_entries *entries;
	catalog_warning_fn *warn;
	void *warn_data;
};

union job_result {
	struct image image; /* of JOB_PEEK and JOB_GET, which pin it if they return 0 */
	struct added added;
	struct removed removed;
	char sha256[SHA256_HEX_SIZE];
};

/*
 * Returns what the job's function returned in the child. Kills the child and fails if that shows
 * no sign of life for ip_stall_timeout. `ret` may be NULL.
 */
int job_run(const struct job *job, union job_result *ret, struct error *err);
