/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps Slurm's idea of the node true, and ours of Slurm's jobs. Failures here are only logged. */
#pragma once

#include "slurm/library.h"

/* How a drain's reason starts when status tells that it is over, and when only a person can. */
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
