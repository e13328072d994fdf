/* SPDX-License-Identifier: Apache-2.0 */
/* Calls to libfpgalease, with errors in the form that the rest of this directory uses. */
#pragma once

#include "util/error.h"
#include "util/result.h"
#include "util/text.h"

/* Keys and values in turn. A key whose value is NULL is left out. */
#define FLAGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* One of Slurm's nodes. */
struct host {
	struct fpgalease *library;
	const char *name;
};

/* The name is the one that slurmd gives its children. A NULL config is the library's default. */
int host_open(struct host *ret, const char *config, struct error *err);
void host_done(struct host *host);

/* Runs an operation. `flags` and `ret` may be NULL. */
int host_call(const struct host *host, const char *command, const char *const *flags,
	      struct fpgalease_result **ret, struct error *err);

/* The text of a field, or "". */
const char *result_text(const struct fpgalease_result *result, const char *name);
/* The entry of status's "types" for one of Slurm's types, or NULL. "" stands for the only type. */
const struct fpgalease_result *status_find_type(const struct fpgalease_result *status,
						const char *type);

/* A job's container is slurm-ID. Until its first step, slurm-ID.extern stands in. */
#define CONTAINER_SIZE 32
void container_name(uint32_t job, bool stand_in, char ret[CONTAINER_SIZE]);
/* False if the container is not one of those. */
bool container_job(const char *container, uint32_t *ret);
