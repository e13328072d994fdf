/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/http_options.h"

#include "image/http/address.h"
#include "image/http/s3.h"
#include "image/verify/digest.h"

#include <string.h>

void http_options_note(struct http_options *options, CURLcode code)
{
	if (options->failure == CURLE_OK)
		options->failure = code;
}

static void add_header(struct http_options *options, const char *start, const char *value)
{
	struct curl_slist *longer = NULL;
	char *line;

	if (!value || !*value)
		return;
	if (asprintf(&line, "%s%s", start, value) >= 0) {
		longer = curl_slist_append(options->headers, line);
		free(line);
	}
	if (longer)
		options->headers = longer;
	else
		http_options_note(options, CURLE_OUT_OF_MEMORY);
}

static void set_proxy(struct http_options *options, const char *proxy,
		      const struct credentials *credentials)
{
	char address[PATH_MAX];

	/* Set even when empty, or the caller's environment would decide where root connects. */
	HTTP_SET(options, CURLOPT_PROXY, proxy ? proxy : "");
	HTTP_SET(options, CURLOPT_NOPROXY, "");
	HTTP_SET(options, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	if (!address_of_proxy(proxy, address))
		return;

	const struct credential *credential = credentials_for(credentials, address);

	if (credential && credential->scope && credential->user) {
		HTTP_SET(options, CURLOPT_PROXYUSERNAME, credential->user);
		HTTP_SET(options, CURLOPT_PROXYPASSWORD, credential->password);
	}
}

void http_options_for_site(struct http_options *options, const struct config *config,
			   const struct credentials *credentials)
{
	HTTP_SET(options, CURLOPT_NOSIGNAL, 1L);
	HTTP_SET(options, CURLOPT_USERAGENT, "fpgalease");
	HTTP_SET(options, CURLOPT_BUFFERSIZE, (long)BLOCK_BYTES);
	/* Without the header, a server may choose any compression. */
	HTTP_SET(options, CURLOPT_ACCEPT_ENCODING, "identity");
	HTTP_SET(options, CURLOPT_HTTP_CONTENT_DECODING, 0L);
	/* libcurl 7 buffers up to 32 MB of an HTTP/2 stream, and one file gains nothing from it. */
	HTTP_SET(options, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Giving up must not wait for a name server. An older libcurl does not know the option. */
	curl_easy_setopt(options->easy, CURLOPT_QUICK_EXIT, 1L);
#endif
	set_proxy(options, config->ip_proxy, credentials);
	if (config->ip_ca_file) {
		HTTP_SET(options, CURLOPT_CAINFO, config->ip_ca_file);
		HTTP_SET(options, CURLOPT_PROXY_CAINFO, config->ip_ca_file);
	}
}

static void sign_for_s3(struct http_options *options, const char *method,
			const struct http_hop *hop)
{
	CLEANUP(s3_request_done) struct s3_request request = { 0 };

	if (!s3_sign(hop->credential, method, hop->address, time(NULL), &request))
		http_options_note(options, CURLE_OUT_OF_MEMORY);
	HTTP_SET(options, CURLOPT_URL, request.address);
	for (size_t i = 0; i < request.headers.count; i++)
		add_header(options, "", request.headers.items[i]);
}

void http_options_for_request(struct http_options *options, const struct http_request *request,
			      const struct http_hop *hop)
{
	const struct credential *credential = hop->credential;

	HTTP_SET(options, CURLOPT_URL, hop->address);
	if (credential && credential->token) {
		add_header(options, "Authorization: Bearer ", credential->token);
	} else if (credential && credential->user) {
		HTTP_SET(options, CURLOPT_USERNAME, credential->user);
		HTTP_SET(options, CURLOPT_PASSWORD, credential->password);
	} else if (credential) {
		sign_for_s3(options, request->head ? "HEAD" : "GET", hop);
	}
	HTTP_SET(options, CURLOPT_NOBODY, (long)request->head);
	/* If-Modified-Since is not used: it misses a file that was replaced by an older one. */
	if (hop->conditional)
		add_header(options, "If-None-Match: ", request->etag);
	add_header(options, "Accept: ", request->accept);
	add_header(options, "Range: bytes=", request->range);
	add_header(options, "If-Range: ", request->if_range);
	/* A caching proxy must not pair new sums with an old image. */
	add_header(options, "Cache-Control: ", hop->past_caches ? "no-cache" : "max-age=0");
	HTTP_SET(options, CURLOPT_HTTPHEADER, options->headers);
}
