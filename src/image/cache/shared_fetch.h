/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A flight is one process's turn at fetching one thing. Others who want the same wait for it, see
 * its progress and share its failure. Its lock dies with the process.
 */
#pragma once

#include "image/cache/record.h"

struct shared_fetch {
	const struct config *config;
	char name[RECORD_FILE_SIZE];
	int fd;
	const struct observer *outer;
	struct observer observer; /* to work under: tells `outer`, and those who wait */
};

/* Waits for the key's turn. Fails if cancelled, or with the failure of the flight waited for. */
int shared_fetch_begin(struct shared_fetch *shared, const struct config *config, const char *key,
		       const char *subject, const struct observer *observer, struct error *err);
/* By file name, and only if nobody has it. */
bool shared_fetch_try(struct shared_fetch *shared, const struct config *config, const char *name);
/* `failure` is NULL, or what those who wait should be told. */
void shared_fetch_end(struct shared_fetch *shared, const struct error *failure);

/* A file in work/ that is this flight's own. */
void shared_fetch_path(const struct shared_fetch *shared, const char *suffix, char path[PATH_MAX]);
