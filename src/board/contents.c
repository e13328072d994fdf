/* SPDX-License-Identifier: Apache-2.0 */
/* When what is on a board can stay. */
#include "board/jobs.h"
#include "node/wanted.h"

void contents_learn(struct contents *contents, const struct vendor_call *call)
{
	if (call->status != FPGALEASE_PLUGIN_OK || contents->cut_off)
		return;
	if (!text_equal(contents->identity, call->identity)) {
		TEXT_COPY(contents->identity, call->identity);
		contents->ip[0] = contents->sha256[0] = '\0';
		contents->from_user = false;
	}
	if (*call->sha256)
		TEXT_COPY(contents->sha256, call->sha256);
}

int contents_name(struct session *session, const char *type, struct contents *contents)
{
	if (*contents->ip || !*contents->identity)
		return 0;
	TEXT_COPY(contents->ip, contents->identity);
	return store_name_identity(session->store, type, contents->identity, contents->ip,
				   session->err) < 0
		       ? -1
		       : 0;
}

bool contents_last_used_by(const struct contents *contents, const char *user)
{
	return *user && text_equal(user, contents->last_user);
}

void contents_mark_used_by_stranger(struct contents *contents)
{
	contents->dirty = true;
	contents->last_user[0] = '\0';
}

bool contents_need_scrub(const struct contents *contents, const struct type_config *type,
			 const char *user)
{
	return contents->dirty &&
	       (type->scrub == SCRUB_ALWAYS ||
		(type->scrub == SCRUB_BETWEEN_USERS && !contents_last_used_by(contents, user)));
}

bool contents_will_do(const struct session *session, const struct contents *contents,
		      const struct supply *supply, const char *user)
{
	/* An identity can be forged by whoever could program the board. */
	bool trusted = contents->exposure == EXPOSED_TO_NOBODY || supply->type->assume_unchanged ||
		       (contents->exposure == EXPOSED_TO_LAST_USER &&
			contents_last_used_by(contents, user));

	/* Builds can share an identity, so without a digest the plugin must vouch for it. */
	if (!*contents->sha256)
		trusted &= vendor_has_flag(session->vendor, supply->type,
					   FPGALEASE_PLUGIN_EXACT_IDENTITY);
	if (contents->cut_off || !trusted)
		return false;
	if (!supply->ready)
		return *contents->ip && text_equal(contents->ip, wanted_image(supply->wanted).ip);
	if (!text_equal(contents->identity, supply->identity))
		return false;
	/* Whoever makes an image chooses its identity, so a user's own needs its digest. */
	if (!*contents->sha256)
		return !supply->image.from_user && !contents->from_user;
	return text_equal(contents->sha256, supply->image.sha256);
}
