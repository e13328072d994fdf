/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/address.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <string.h>
#include <strings.h>

/* libcurl takes addresses apart here, so that we see the host and path that it will ask for. */
struct parts {
	CURLU *url;
	char *host, *port, *path, *user;
};

#define AUTO_PARTS CLEANUP(parts_done)

static void parts_done(struct parts *parts)
{
	curl_free(parts->host);
	curl_free(parts->port);
	curl_free(parts->path);
	curl_free(parts->user);
	curl_url_cleanup(parts->url);
}

static bool has_scheme(const char *address, const char *scheme)
{
	return strncasecmp(address, scheme, strlen(scheme)) == 0;
}

static bool is_registry(const char *text)
{
	return has_scheme(text, "oci://") || has_scheme(text, "oci+http://");
}

bool address_of(const char *text, char address[PATH_MAX])
{
	if (!is_registry(text))
		return address_is_remote(text) && text_copy(address, PATH_MAX, text);

	const char *host = strchr(text, '/') + 2, *name = strchrnul(host, '/');

	return text_format(address, PATH_MAX, "http%s://%.*s/v2%s",
			   address_is_secure(text) ? "s" : "", (int)(name - host), host, name);
}

/* False for what is not http or https, or names a user. */
static bool take_apart(const char *address, struct parts *ret)
{
	char registry[PATH_MAX];

	if (is_registry(address) && address_of(address, registry))
		address = registry;
	if (!address_is_remote(address) || !(ret->url = curl_url()) ||
	    curl_url_set(ret->url, CURLUPART_URL, address, 0) != CURLUE_OK ||
	    curl_url_get(ret->url, CURLUPART_USER, &ret->user, 0) != CURLUE_NO_USER ||
	    curl_url_get(ret->url, CURLUPART_HOST, &ret->host, 0) != CURLUE_OK ||
	    curl_url_get(ret->url, CURLUPART_PORT, &ret->port, CURLU_DEFAULT_PORT) != CURLUE_OK ||
	    curl_url_get(ret->url, CURLUPART_PATH, &ret->path, 0) != CURLUE_OK)
		return false;
	for (char *at = ret->host; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return true;
}

bool address_is_secure(const char *address)
{
	return has_scheme(address, "https://") || has_scheme(address, "oci://");
}

bool address_is_remote(const char *text)
{
	return address_is_secure(text) || has_scheme(text, "http://") || is_registry(text);
}

bool address_origin(const char *address, char origin[ORIGIN_SIZE])
{
	AUTO_PARTS struct parts parts = { 0 };

	return take_apart(address, &parts) &&
	       text_format(origin, ORIGIN_SIZE, "http%s://%s:%s",
			   address_is_secure(address) ? "s" : "", parts.host, parts.port);
}

bool address_same_origin(const char *a, const char *b)
{
	char first[ORIGIN_SIZE], second[ORIGIN_SIZE];

	return address_origin(a, first) && address_origin(b, second) && strcmp(first, second) == 0;
}

bool address_covers(const char *scope, const char *address)
{
	AUTO_PARTS struct parts above = { 0 }, below = { 0 };

	if (!address_same_origin(scope, address) || !take_apart(scope, &above) ||
	    !take_apart(address, &below))
		return false;

	size_t length = strlen(above.path);

	while (length > 0 && above.path[length - 1] == '/')
		length--;
	return strncmp(above.path, below.path, length) == 0 &&
	       (!below.path[length] || below.path[length] == '/');
}

bool address_of_proxy(const char *setting, char address[PATH_MAX])
{
	if (setting)
		text_format(address, PATH_MAX, "%s%s", strstr(setting, "://") ? "" : "http://",
			    setting);
	return setting != NULL;
}

bool address_is_loopback(const char *address)
{
	AUTO_PARTS struct parts parts = { 0 };
	struct in_addr numbers;

	return take_apart(address, &parts) &&
	       (text_equal(parts.host, "localhost") || text_equal(parts.host, "[::1]") ||
		(inet_pton(AF_INET, parts.host, &numbers) == 1 &&
		 ntohl(numbers.s_addr) >> 24 == 127));
}

bool address_is_presigned(const char *address)
{
	const char *query = strchrnul(address, '?');

	/* Azure calls it sig. */
	return strcasestr(query, "Signature=") || strstr(query, "?sig=") || strstr(query, "&sig=");
}

/* Whether a parameter of a query changes from one request for the same file to the next. */
static bool changes_every_time(const char *text)
{
	static const char *const starts[] = { "X-Amz-",     "X-Goog-", "Expires=",
					      "Signature=", "Policy=", ADDRESS_UNCACHED };

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (strncasecmp(text, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

uint64_t address_hash(const char *address)
{
	AUTO_FREE char *copy = strdup(address);
	char *query = copy;

	if (!copy)
		return text_hash(address);

	uint64_t hash = text_hash(strsep(&query, "?"));

	for (const char *parameter; (parameter = strsep(&query, "&"));)
		if (!changes_every_time(parameter))
			hash = hash * 31 + text_hash(parameter);
	return hash;
}

bool address_append(char *address, size_t size, const char *id)
{
	bool fits = address[strlen(address) - 1] == '/' || text_append(address, size, "/");

	/* S3 reads a bare plus as a space. No other character of an id needs escaping. */
	for (; fits && *id; id++)
		fits = *id == '+' ? text_append(address, size, "%%2B")
				  : text_append(address, size, "%c", *id);
	return fits;
}
