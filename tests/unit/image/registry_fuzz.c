/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/address.h"
#include "image/http/registry_text.h"
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct blob blob = { (char *)data, size };
	AUTO_FREE char *text = strndup(blob.data, size);
	CLEANUP(text_list_done) struct text_list tags = { 0 };
	char token[TOKEN_SIZE], address[PATH_MAX];
	struct layer layer;
	struct error err;

	if (registry_read_manifest(&blob, "fuzz", &layer, &err) == 0 &&
	    (strspn(layer.sha256, "0123456789abcdef") != SHA256_HEX_SIZE - 1 || layer.size < 0))
		abort();
	registry_read_tags(&blob, "fuzz", &tags, &err);
	EACH (tag, tags)
		if (strpbrk(*tag, "/?#&% \r\n"))
			abort();
	if (registry_read_token(&blob, token) && strpbrk(token, " \r\n"))
		abort();
	if (text && registry_read_challenge(text, address) && !address_is_remote(address))
		abort();
	return 0;
}
