/* SPDX-License-Identifier: Apache-2.0 */
/* libcurl, loaded when a server must be asked: that alone takes 8 ms. */
#pragma once

#include "image/verify/loader.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
	X(curl_global_init) X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_reset) \
	X(curl_easy_setopt) X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_multi_init) \
	X(curl_multi_cleanup) X(curl_multi_add_handle) X(curl_multi_remove_handle) \
	X(curl_multi_perform) X(curl_multi_poll) X(curl_multi_info_read) X(curl_slist_append) \
	X(curl_slist_free_all) X(curl_getdate) X(curl_url) X(curl_url_set) X(curl_url_get) \
	X(curl_url_cleanup) X(curl_free)
/* clang-format on */

/* The header wraps these in macros that count their arguments. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

extern struct libcurl {
	LIBCURL_FUNCTIONS(LOADER_MEMBER)
} libcurl;

int libcurl_load(struct error *err);
