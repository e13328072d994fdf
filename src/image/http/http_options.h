/* SPDX-License-Identifier: Apache-2.0 */
/* Where a request goes, whom it trusts and what secret it carries, in libcurl's terms. */
#pragma once

#include "image/http/credentials.h"
#include "image/http/http.h"

#include <curl/curl.h>

struct http_options {
	CURL *easy;
	struct curl_slist *headers; /* the caller frees them after the transfer */
	CURLcode failure;           /* the first */
};

#define HTTP_SET(options, option, value)                                                           \
	http_options_note(options, curl_easy_setopt((options)->easy, option, value))
void http_options_note(struct http_options *options, CURLcode code);

void http_options_for_site(struct http_options *options, const struct config *config,
			   const struct credentials *credentials);

/* What differs between the addresses that one request leads to. */
struct http_hop {
	const char *address;
	const struct credential *credential; /* or NULL */
	bool conditional;
	bool past_caches;
};

void http_options_for_request(struct http_options *options, const struct http_request *request,
			      const struct http_hop *hop);
