/* SPDX-License-Identifier: Apache-2.0 */
/* Two lines: the address of a section of credentials, and one that a server redirects to. */
#include "image/http/address.h"
#include "support/fuzz.h"
#include "util/text.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *scope = strndup((const char *)data, size);
	char *other = scope, origin[ORIGIN_SIZE], again[ORIGIN_SIZE];

	strsep(&other, "\n");
	if (!address_origin(scope, origin)) {
		assert(!other || !address_covers(scope, other));
		return 0;
	}
	/* An origin hides no other host, and has one spelling. */
	assert(!strpbrk(strstr(origin, "://") + 3, "/?#@\\"));
	if (!address_origin(origin, again) || !text_equal(origin, again))
		abort();
	assert(address_covers(scope, scope));
	assert(address_is_loopback(scope) == address_is_loopback(origin));
	address_hash(scope);
	if (other && address_covers(scope, other))
		assert(address_same_origin(other, origin) &&
		       address_is_secure(scope) == address_is_secure(other));
	return 0;
}
