/* SPDX-License-Identifier: Apache-2.0 */
/*
 * AWS Signature Version 4, for a request with no body. libcurl's own signing does not serve: before
 * 7.86 it leaves out the port and the session token, and 7.88 signs the path as it was typed, and
 * headers that a proxy may drop.
 */
#pragma once

#include "image/http/credentials.h"

#include <time.h>

/* What to send. The signature covers the host and the x-amz-* headers, and no others. */
struct s3_request {
	char *address; /* with its path and query escaped as they were signed */
	struct text_list headers;
};

/* Fills a zeroed structure; release it after a failure too. False when out of memory. */
bool s3_sign(const struct credential *credential, const char *method, const char *address,
	     time_t now, struct s3_request *ret);
void s3_request_done(struct s3_request *request);
