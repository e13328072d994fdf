/* SPDX-License-Identifier: Apache-2.0 */
/* The images that one operation needs, each found and identified once. */
#pragma once

#include "image/image.h"
#include "node/session.h"

struct supply {
	const struct type_config *type;
	char wanted[WANTED_SIZE]; /* as in struct board, but never "" */
	char file[1024];
	struct account reader;
	bool as_reader;

	bool ready; /* what follows is known */
	struct image image;
	char identity[FACT_SIZE];

	bool counted;
	struct supply *next;
};

/* Whose own image WANTED_OWN_IMAGE is. */
struct own_image {
	const char *file, *user, *account;
};

/*
 * Finds the image if that costs next to nothing, and fails if it is certain to be missing or bad.
 * The type's plugin must have been initialised. The session owns the result.
 */
struct supply *supply_peek(struct session *session, const struct type_config *type,
			   const char *wanted, const struct own_image *own);
/* Makes it ready, however long that takes. `lease` is for the history, and may be NULL. */
int supply_fetch(struct session *session, struct supply *supply, const struct lease *lease);
void supplies_drop(struct session *session);
