/* SPDX-License-Identifier: Apache-2.0 */
/* When what is on a board can stay. */
#include "lease/jobs.h"
#include "lease/wanted.h"

void contents_learn(struct contents *contents, const struct vendor_call *call)
{
	if (call->status != FPGALEASE_PLUGIN_OK || contents->cut_off ||
	    text_equal(contents->identity, call->identity))
		return;
	TEXT_COPY(contents->identity, call->identity);
	contents->ip[0] = contents->sha256[0] = '\0';
	contents->from_user = false;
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

static bool is_last_user(const struct contents *contents, const char *user)
{
	return *user && text_equal(user, contents->last_user);
}

bool contents_need_scrub(const struct contents *contents, const struct type_config *type,
			 const char *user)
{
	return contents->dirty &&
	       (type->scrub == SCRUB_ALWAYS ||
		(type->scrub == SCRUB_BETWEEN_USERS && !is_last_user(contents, user)));
}

bool contents_will_do(const struct contents *contents, const struct supply *supply,
		      const char *user)
{
	/* An identity can be forged by whoever could program the board. */
	bool trusted = contents->exposure == EXPOSED_TO_NOBODY || supply->type->assume_unchanged ||
		       (contents->exposure == EXPOSED_TO_LAST_USER && is_last_user(contents, user));

	if (contents->cut_off || !trusted)
		return false;
	if (!supply->ready)
		return *contents->ip && text_equal(contents->ip, wanted_image(supply->wanted).ip);
	if (!text_equal(contents->identity, supply->identity))
		return false;
	/* And by whoever made the image, so a user's own is known by its digest alone. */
	if (!*contents->sha256)
		return !supply->image.from_user && !contents->from_user;
	return text_equal(contents->sha256, supply->image.sha256);
}
