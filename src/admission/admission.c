/* SPDX-License-Identifier: Apache-2.0 */
#include "admission/admission.h"

#include "admission/rules.h"

struct rule {
	const char *key;
	rule_function *check;
};

/* The rules that need no look-up of the user come first. */
static const struct rule request_rules[] = {
	{ "user_images", rule_user_images },
	{ "allow_images", rule_allow_images },
	{ "allow_users", rule_allow_users },
	{ "allow_groups", rule_allow_groups },
	/* Last, so that a user whom another rule refuses is not told "busy". */
	{ "max_boards_per_user", rule_request_size },
};

static const struct rule quota_rules[] = {
	{ "max_boards_per_user", rule_quota },
};

static int name_rule(const char *key, const struct type_config *type, struct error *err)
{
	TEXT_COPY(err->rule, key);
	return error_prefix(err, "%s of type %s", key, type->name);
}

static int run(const struct rule *rules, size_t count, const struct admission *admission,
	       struct error *err)
{
	struct applicant applicant = { .request = admission };
	int status = 0;

	for (size_t i = 0; status == 0 && i < count; i++) {
		status = rules[i].check(&applicant, err);
		if (status == RULE_REFUSES)
			status = name_rule(rules[i].key, admission->type, err);
	}
	account_done(&applicant.account);
	return status;
}

int admission_check_request(const struct admission *admission, struct error *err)
{
	return run(request_rules, COUNT_OF(request_rules), admission, err);
}

bool admission_allows_image(const struct type_config *type, const char *ip)
{
	struct applicant applicant = { .request = &(struct admission){ type, .ip = ip } };
	struct error ignored;

	return rule_allow_images(&applicant, &ignored) == 0;
}

int admission_check_quota(const struct admission *admission, struct error *err)
{
	return run(quota_rules, COUNT_OF(quota_rules), admission, err);
}

int admission_check_interval(const struct type_config *type, const char *board, int64_t since_ms,
			     struct error *err)
{
	int64_t left_ms = type->min_reprogram_interval_ms - (since_ms > 0 ? since_ms : 0);

	if (left_ms <= 0)
		return 0;
	error_record(err, REASON_REPROGRAM_INTERVAL,
		     REMEDY("try again in %lld s, or ask for the IP that it has",
			    (long long)(left_ms + 999) / 1000),
		     "board %s was programmed too recently", board);
	err->retry_after_s = (double)left_ms / 1000;
	return name_rule("min_reprogram_interval", type, err);
}
