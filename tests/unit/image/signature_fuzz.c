/* SPDX-License-Identifier: Apache-2.0 */
/* The first byte says what the rest is: a key file, a signature, or where to wrap a good one. */
#include "image/verify/signature.h"
#include "support/fuzz_files.h"

#include <assert.h>
#include <string.h>

/* The key's signature of SIGNED. Its private half was not kept. */
#define SIGNED "sums\n"
static const char key[] = "-----BEGIN PUBLIC KEY-----\n"
			  "MCowBQYDK2VwAyEANkiP0/qkQaO0Bt+TznhRJo3FhJtRytJ4GGtHGKRv4Kw=\n"
			  "-----END PUBLIC KEY-----\n";
static const char good[] = "Jb9+5oQsGLZbKT/kTW9QhS9DYj024wEJmzLw9fRzk865"
			   "Yd9cjAAcid/XRKxTl9Y0p+91BN11DDtfOpxqz6RvCw==";

static enum fpgalease_code verify(const char *sums, const void *keys, size_t keys_size,
				  const void *signature, size_t signature_size)
{
	char *path = (char *)fuzz_write("key", keys, keys_size), signer[SIGNER_SIZE];
	struct config config = { .ip_trusted_keys = { &path, 1 } };
	struct error err;

	if (signature_verify(&config, &(struct blob){ (char *)sums, strlen(sums) },
			     &(struct blob){ (char *)signature, signature_size }, "here", signer,
			     &err) < 0)
		return err.code;
	assert(signer_is_trusted(&config, signer));
	return FPGALEASE_OK;
}

static void try_wrapped(const uint8_t *data, size_t size)
{
	char text[2 * sizeof(good)];
	size_t used = 0;

	for (size_t i = 0; good[i]; i++) {
		text[used++] = good[i];
		if (i < size && data[i] & 4)
			text[used++] = " \t\r\n"[data[i] & 3];
	}
	assert(verify(SIGNED, key, strlen(key), text, used) == FPGALEASE_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0 || size > SIGNATURE_MAX_BYTES)
		return 0;
	/* Nothing vouches for sums that were never signed, and the right party gets the blame. */
	if (*data == 'K') {
		enum fpgalease_code code =
			verify("other\n", data + 1, size - 1, good, strlen(good));

		assert(code == FPGALEASE_CONFIG || code == FPGALEASE_BAD_IMAGE);
	} else if (*data == 'S') {
		assert(verify("other\n", key, strlen(key), data + 1, size - 1) ==
		       FPGALEASE_BAD_IMAGE);
	} else if (*data == 'W') {
		try_wrapped(data + 1, size - 1);
	}
	return 0;
}
