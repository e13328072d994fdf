/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Drains and resumes the node as boards fail and return, and releases the leases of jobs that have
 * ended. Failures here are only logged.
 */
#pragma once

#include "slurm/library.h"

/*
 * The start of a drain's reason: the first for a drain that we end once status shows enough boards,
 * the second for one that only an operator can end.
 */
#define DRAIN_FOR_BOARDS "fpgalease: "
#define DRAIN_FOR_SLURM "fpgalease cannot fence jobs: "

/* Releases the leases of jobs that ended without an epilog, other than `except`. */
void upkeep_sweep(const struct host *host, const struct fpgalease_result *status, uint32_t except);

/* Whether status alone shows a board out of service. */
bool upkeep_has_unusable(const struct fpgalease_result *status);

/* Drains the node if it has fewer usable boards than it advertises, and returns whether it has. */
bool upkeep_drain_if_short(const struct host *host, const struct fpgalease_result *status);
/* For a fault that would fail every job. Somebody else's drain is left as it is. */
void upkeep_drain(const struct host *host, const char *kind, const char *why);
/* As upkeep_drain_if_short(), and ends a drain for too few boards once they are back. */
int upkeep_settle(const struct host *host, const struct fpgalease_result *status,
		  struct error *err);
