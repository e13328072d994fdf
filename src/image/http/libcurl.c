/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/libcurl.h"

struct libcurl libcurl;

static bool start(void)
{
	return libcurl.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

int libcurl_load(struct error *err)
{
	static const char *const names[] = { LIBCURL_FUNCTIONS(LOADER_NAME) NULL };
	static struct library library = { "libcurl.so.4", "libcurl (libcurl4)", names, &libcurl,
					  start };

	return library_load(&library, err);
}
