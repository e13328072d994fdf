/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/address.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

bool address_is_secure(const char *address)
{
	return strncasecmp(address, "https://", strlen("https://")) == 0;
}

bool address_is_remote(const char *text)
{
	return address_is_secure(text) || strncasecmp(text, "http://", strlen("http://")) == 0;
}

static const char *host_of(const char *address)
{
	return strchr(address, ':') + strlen("://");
}

static const char *path_of(const char *address)
{
	return host_of(address) + strcspn(host_of(address), "/?#");
}

bool address_origin(const char *address, char origin[ORIGIN_SIZE])
{
	if (!address_is_remote(address) || path_of(address) == host_of(address) ||
	    !text_format(origin, ORIGIN_SIZE, "%.*s", (int)(path_of(address) - address), address) ||
	    strpbrk(origin, "@\\ \t"))
		return false;
	for (char *at = origin; *at; at++)
		*at = (char)tolower((unsigned char)*at);

	const char *colon = strrchr(host_of(origin), ':');

	if (colon && !strchr(colon, ']'))
		return true;
	return text_append(origin, ORIGIN_SIZE, address_is_secure(address) ? ":443" : ":80");
}

bool address_same_origin(const char *a, const char *b)
{
	char first[ORIGIN_SIZE], second[ORIGIN_SIZE];

	return address_origin(a, first) && address_origin(b, second) && strcmp(first, second) == 0;
}

bool address_covers(const char *scope, const char *address)
{
	if (!address_same_origin(scope, address))
		return false;

	const char *above = path_of(scope), *path = path_of(address);
	size_t length = strlen(above);

	while (length > 0 && above[length - 1] == '/')
		length--;
	return strncmp(above, path, length) == 0 && (!path[length] || path[length] == '/');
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
	char origin[ORIGIN_SIZE];
	struct in_addr numbers;

	if (!address_origin(address, origin))
		return false;
	*strrchr(host_of(origin), ':') = '\0';

	const char *host = host_of(origin);

	return text_equal(host, "localhost") || text_equal(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &numbers) == 1 && ntohl(numbers.s_addr) >> 24 == 127);
}

static bool is_passing_parameter(const char *text)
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
		if (!is_passing_parameter(parameter))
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
