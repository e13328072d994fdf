/* SPDX-License-Identifier: Apache-2.0 */
#include "board/strikes.h"

#include "node/boards.h"

#define STRIKES_TO_QUARANTINE 3

static void strike(struct session *session, struct board *board)
{
	struct contents *contents = &board->contents;
	char why[sizeof(contents->failure) + 64];

	contents->failed_sha256[0] = '\0';
	if (++contents->strikes < STRIKES_TO_QUARANTINE || board->quarantined)
		return;
	TEXT_FORMAT(why, "%d images that load elsewhere have failed in a row: %s",
		    contents->strikes, contents->failure);
	board_quarantine(session, board, ENDS_WITH_RESUME, why);
}

int strikes_note_failure(struct session *session, struct board *board, const struct image *image,
			 const struct error *why)
{
	int good = store_is_good_image(session->store, board->type, image->sha256, session->err);

	board->contents.failures +=
		!image->from_user && !text_equal(board->contents.failed_sha256, image->sha256);
	TEXT_COPY(board->contents.failure, error_for_everyone(why));
	if (good > 0 && !image->from_user)
		strike(session, board);
	else
		TEXT_COPY(board->contents.failed_sha256, image->sha256);
	return good < 0 ? -1 : 0;
}

bool strikes_is_last(const struct contents *contents, const struct image *image)
{
	return !image->from_user && contents->strikes + 1 >= STRIKES_TO_QUARANTINE;
}

void strikes_forget(struct contents *contents)
{
	contents->strikes = contents->failures = 0;
	contents->failed_sha256[0] = contents->failure[0] = '\0';
}

void strikes_note_success(struct session *session, struct board *board)
{
	struct contents *contents = &board->contents;

	strikes_forget(contents);
	if (!contents->from_user)
		store_save_good_image(session->store, board->type, contents);
	EACH (other, session->boards) {
		if (text_equal(other->contents.failed_sha256, contents->sha256) &&
		    text_equal(other->type, board->type)) {
			strike(session, other);
			store_save_board(session->store, other);
		}
	}
}
