/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which boards there are. Only `aocl diagnose` knows their aliases, and it opens every board, so
 * its answer is kept in state_dir. Functions return a plugin status.
 */
#pragma once

#include "aocl/diagnose.h"
#include "aocl/sdk.h"
#include "dfl/card.h"

struct inventory {
	struct board_list list; /* with whole PCI addresses; a board may have no alias */
	uint64_t fingerprint;   /* of the devices that were present */
};

/* Empty if nothing has been kept. The caller frees it. */
int inventory_read(const struct fpgalease_host *host, struct inventory **ret);
/* Runs `aocl diagnose`, and keeps what it says. Only while no board is in use. */
int inventory_refresh(const struct fpgalease_host *host, const struct sdk *sdk,
		      const struct roots *roots, struct inventory *inventory);
/* Adds the listed boards that are present, and every /dev/acl* node that is not listed. */
int inventory_add_boards(const struct fpgalease_host *host, const struct roots *roots,
			 const struct inventory *inventory);

/* By physical name, which is a board's handle; NULL if it is not listed. */
const struct listed_board *inventory_find(const struct inventory *inventory, const char *name);
/*
 * False if a board has come or gone since the list was made. aocl numbers the boards that are
 * present, so any alias in the list could now mean another tenant's board.
 */
bool inventory_is_current(const struct fpgalease_host *host, const struct roots *roots,
			  const struct inventory *inventory);
/* Writes "aclN", or fails if it cannot be relied on. */
int inventory_alias(const struct fpgalease_host *host, const struct roots *roots,
		    const struct inventory *inventory, const char *name, char ret[16]);

/* Whether it is a DFL card, rather than one with a /dev/acl* node. */
bool board_is_dfl(const char *name);
