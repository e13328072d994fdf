/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tells a board that cannot be loaded from an image that cannot. A failed load is a strike against
 * the board only once that image has loaded on some board of the type, before or afterwards.
 * Several strikes in a row quarantine it. All this happens in a write transaction.
 */
#pragma once

#include "image/image.h"
#include "node/session.h"

/* The caller saves the board. */
int strikes_note_failure(struct session *session, struct board *board, const struct image *image,
			 const struct error *why);
/* For a board whose contents have just been loaded. The caller saves that board. */
void strikes_note_success(struct session *session, struct board *board);
void strikes_forget(struct contents *contents);
/* Whether a failure of the image could quarantine the board, now or once it loads elsewhere. */
bool strikes_is_last(const struct contents *contents, const struct image *image);
