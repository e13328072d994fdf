/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A shared fetch lets one process at a time fetch one thing. Others who want the same thing wait,
 * see its progress, and fail with it if it fails. If it dies, stops or hangs, one of them takes
 * over.
 */
#pragma once

#include "image/cache/record.h"

/*
 * A process that finds that its fetch was taken over exits at once with this status, because the
 * files that it would tidy up now belong to its successor. Its job is then started again.
 */
#define EXIT_TAKEN_OVER 75

struct shared_fetch {
	const struct config *config;
	const struct observer *observer;
	char name[RECORD_FILE_SIZE];
	int fd;
	struct shared_fetch *enclosing; /* the one that this process began before; or NULL */
};

/* A process that shows no sign of life for this long is taken to be stopped or to hang. */
static inline int64_t silence_limit_ms(const struct config *config)
{
	return config->ip_stall_timeout_ms + 1000;
}

/* Waits until nobody else fetches `key`. Fails if cancelled, or if the fetch it waited for did. */
int shared_fetch_begin(struct shared_fetch *shared, const struct config *config, const char *key,
		       const char *subject, const struct observer *observer, struct error *err);
/* Begins the fetch that the work file `name` belongs to, if no other process has it. */
bool shared_fetch_try(struct shared_fetch *shared, const struct config *config, const char *name);
/* `failure` is NULL, or what those who wait should be told. */
void shared_fetch_end(struct shared_fetch *shared, const struct error *failure);

/* These two apply to every fetch that this process has begun. */
void shared_fetch_publish_progress(uint64_t done, uint64_t total);
/* Shows those who wait a sign of life, or exits with EXIT_TAKEN_OVER if it is too late. */
void shared_fetch_keep_alive(void);

/* The path of a file in work/ that belongs to this fetch. */
void shared_fetch_path(const struct shared_fetch *shared, const char *suffix, char path[PATH_MAX]);
