/* SPDX-License-Identifier: Apache-2.0 */
/* The admission rules, one function each. A rule passes where its key is not set. */
#pragma once

#include "admission/admission.h"
#include "util/account.h"

struct applicant {
	const struct admission *request;
	/* Looked up by the first rule that needs it, since a directory service may be slow. */
	struct account account;
	bool looked_up, known;
};

/* Returns 0 to admit, RULE_REFUSES with the reason in `err`, or -1 if it could not tell. */
typedef int rule_function(struct applicant *applicant, struct error *err);
#define RULE_REFUSES 1

rule_function rule_user_images, rule_allow_images, rule_allow_users, rule_allow_groups,
	rule_request_size, rule_quota;
