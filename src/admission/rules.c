/* SPDX-License-Identifier: Apache-2.0 */
#include "admission/rules.h"

#include <fnmatch.h>

#define refuse(err, ...) (error_record(err, __VA_ARGS__), RULE_REFUSES)

static int look_up(struct applicant *applicant, struct error *err)
{
	if (applicant->looked_up)
		return 0;

	int status = account_find(applicant->request->user, &applicant->account, err);

	applicant->looked_up = status >= 0;
	applicant->known = status == 0;
	return status < 0 ? -1 : 0;
}

static int refuse_nameless(struct error *err)
{
	return refuse(err, REASON_POLICY, "give one with --user", "the request names no user");
}

int rule_user_images(struct applicant *applicant, struct error *err)
{
	if (!applicant->request->own_image || applicant->request->type->user_images)
		return 0;
	return refuse(
		err, REASON_POLICY,
		"ask for a repository's IP with --ip, or have the operator set user_images = true",
		"users may not load their own images");
}

int rule_allow_images(struct applicant *applicant, struct error *err)
{
	const struct admission *request = applicant->request;
	const struct text_list *allowed = &request->type->allow_images;

	if (allowed->count == 0 || request->own_image || !request->ip)
		return 0;
	for (size_t i = 0; i < allowed->count; i++)
		if (fnmatch(allowed->items[i], request->ip, 0) == 0)
			return 0;
	return refuse(err, REASON_POLICY, "choose another, or ask the operator to add it",
		      "IP %s is not listed", request->ip);
}

int rule_allow_users(struct applicant *applicant, struct error *err)
{
	const struct admission *request = applicant->request;
	const struct text_list *users = &request->type->allow_users;
	char uid[16];

	if (users->count == 0 || text_list_has(users, request->user))
		return 0;
	if (!request->user)
		return refuse_nameless(err);
	if (look_up(applicant, err) < 0)
		return -1;
	/* The list and the request may each give a name or a uid. */
	TEXT_FORMAT(uid, "%u", applicant->account.uid);
	if (applicant->known &&
	    (text_list_has(users, applicant->account.name) || text_list_has(users, uid)))
		return 0;
	return refuse(err, REASON_POLICY, "ask the operator for access", "user %s is not listed",
		      request->user);
}

int rule_allow_groups(struct applicant *applicant, struct error *err)
{
	const struct admission *request = applicant->request;
	const struct text_list *groups = &request->type->allow_groups;

	if (groups->count == 0)
		return 0;
	if (!request->user)
		return refuse_nameless(err);
	if (look_up(applicant, err) < 0)
		return -1;
	for (size_t i = 0; applicant->known && i < groups->count; i++)
		if (account_in_group(&applicant->account, groups->items[i]))
			return 0;
	return refuse(err, REASON_POLICY, "ask the operator for access", "user %s is %s",
		      request->user,
		      applicant->known ? "in no listed group" : "unknown on this node");
}

/* A request that exceeds the quota by itself is refused at once, since waiting cannot help it. */
int rule_request_size(struct applicant *applicant, struct error *err)
{
	const struct admission *request = applicant->request;
	unsigned int limit = request->type->max_boards_per_user;

	if (limit == 0 || request->count <= limit)
		return 0;
	return refuse(err, REASON_QUOTA, "ask for fewer",
		      "%zu boards are more than the %u that a user may hold", request->count,
		      limit);
}

int rule_quota(struct applicant *applicant, struct error *err)
{
	const struct admission *request = applicant->request;
	unsigned int limit = request->type->max_boards_per_user;

	if (limit == 0 || request->count == 0 || request->held + request->count <= limit)
		return 0;
	return refuse(err, REASON_QUOTA, "release some, or use --wait",
		      "%s%s %zu of at most %u, with %zu more asked for",
		      request->user ? request->user : "requests with no user",
		      request->user ? " holds" : " hold", request->held, limit, request->count);
}
