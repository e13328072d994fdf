/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A flight is one process's turn at fetching one thing. Others who want the same wait for it, see
 * its progress and share its failure. Its lock dies with the process.
 */
#pragma once

#include "image/record.h"

struct flight {
	const struct config *config;
	char name[RECORD_FILE_SIZE];
	int fd;
	const struct observer *outer;
	struct observer observer; /* to work under: tells `outer`, and those who wait */
};

/* Waits for the key's turn. Fails if cancelled, or with the failure of the flight waited for. */
int flight_begin(struct flight *flight, const struct config *config, const char *key,
		 const char *subject, const struct observer *observer, struct error *err);
/* By file name, and only if nobody has it. */
bool flight_try(struct flight *flight, const struct config *config, const char *name);
/* `failure` is NULL, or what those who wait should be told. */
void flight_end(struct flight *flight, const struct error *failure);

/* A file in work/ that is this flight's own. */
void flight_path(const struct flight *flight, const char *suffix, char path[PATH_MAX]);
