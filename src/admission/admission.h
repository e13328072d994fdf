/* SPDX-License-Identifier: Apache-2.0 */
/* Admission rules. They run in a fixed order, cheapest first; the first refusal names its rule. */
#pragma once

#include "config/config.h"

/* What one request asks of one type. */
struct admission {
	const struct type_config *type;
	const char *user; /* NULL if the request names none */
	const char *ip;   /* NULL with no IP, or with the user's own image */
	bool own_image;
	size_t count; /* boards asked for */
	size_t held;  /* boards of this type that the user's other leases hold */
};

/*
 * The rules that do not depend on other leases: user_images, allow_images, allow_users and
 * allow_groups, and a request that alone is above max_boards_per_user. May look the user up, so
 * it is not called with the store locked.
 */
int admission_check_request(const struct admission *admission, struct error *err);
bool admission_allows_image(const struct type_config *type, const char *ip);
/* max_boards_per_user: FPGALEASE_BUSY. Needs `held`. */
int admission_check_quota(const struct admission *admission, struct error *err);
/*
 * min_reprogram_interval: FPGALEASE_BUSY with retry_after_s, if a board that was programmed
 * `since_ms` ago must not be programmed yet.
 */
int admission_check_interval(const struct type_config *type, const char *board, int64_t since_ms,
			     struct error *err);
