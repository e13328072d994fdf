/* SPDX-License-Identifier: Apache-2.0 */
/* What the wrapper must know of a command line meant for runc or crun. */
#pragma once

#include "util/base.h"

enum verb {
	VERB_OTHER, /* also whatever the runtime will only answer with its usage */
	VERB_CREATE,
	VERB_RUN,
	VERB_CHECKPOINT, /* only one that stops the container */
	VERB_RESTORE,
	VERB_DELETE,
	VERB_UPDATE,
};

/* Texts point into argv, and are NULL where they were not given. */
struct invocation {
	char **argv;
	enum verb verb;
	const char *id;
	bool id_is_pattern;
	const char *root, *log;
	bool log_is_json;
	bool without_cgroups, through_systemd;
	const char *bundle, *config;
	bool detach;
	const char *resources;
	int resources_at; /* the index of the word that ends with them */
};

void invocation_parse(int argc, char **argv, struct invocation *ret);
