/* SPDX-License-Identifier: Apache-2.0 */
/* The images that one operation needs, each found and identified once. */
#pragma once

#include "image/image.h"
#include "node/session.h"

struct needed_image {
	const struct type_config *type;
	char wanted[WANTED_SIZE]; /* as in struct board, but never "" */
	char file[1024];
	struct account reader;
	bool as_reader;

	bool ready; /* what follows is known */
	struct image image;
	char identity[FACT_SIZE];

	bool counted;
	struct needed_image *next;
};

/* A user's own image. */
struct own_image {
	const char *file;
	const struct account *reader; /* whose rights it is read with; NULL for root's */
};

/* NULL unless images_peek() has been asked for it. */
struct needed_image *images_find(const struct session *session, const struct type_config *type,
				 const char *wanted);
/*
 * Finds the image if that costs next to nothing, and fails if it is certain to be missing or bad.
 * The type's plugin must have been initialised. `own` is for WANTED_OWN_IMAGE. The session owns the
 * result.
 */
struct needed_image *images_peek(struct session *session, const struct type_config *type,
				 const char *wanted, const struct own_image *own);
/* Makes it ready, however long that takes. `lease` is for the history, and may be NULL. */
int images_fetch(struct session *session, struct needed_image *needed, const struct lease *lease);
void images_drop(struct session *session);
