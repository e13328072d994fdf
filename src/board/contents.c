/* SPDX-License-Identifier: Apache-2.0 */
#include "board/contents.h"

bool contents_last_used_by(const struct contents *contents, const char *user)
{
	return *user && text_equal(user, contents->last_user);
}

void contents_mark_used_by_stranger(struct contents *contents)
{
	contents->dirty = true;
	contents->last_user[0] = '\0';
}

void contents_forget_design(struct contents *contents)
{
	contents->ip[0] = contents->identity[0] = contents->sha256[0] = '\0';
}

void contents_doubt_design(struct contents *contents)
{
	if (contents->from_user)
		contents->sha256[0] = '\0';
	else
		contents_forget_design(contents);
}

int contents_learn(struct session *session, struct board *board, const struct vendor_call *call)
{
	struct contents *contents = &board->contents;

	if (call->status != FPGALEASE_PLUGIN_OK || contents->cut_off)
		return 0;
	if (!text_equal(contents->identity, call->identity)) {
		contents_forget_design(contents);
		TEXT_COPY(contents->identity, call->identity);
		contents->from_user = false;
	}
	if (*call->sha256)
		TEXT_COPY(contents->sha256, call->sha256);
	if (*contents->ip || !*contents->identity)
		return 0;
	TEXT_COPY(contents->ip, contents->identity);
	return store_name_identity(session->store, board->type, contents->identity, contents->ip,
				   session->err) < 0
		       ? -1
		       : 0;
}
