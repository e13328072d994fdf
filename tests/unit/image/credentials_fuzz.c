/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/credentials.h"
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(credentials_done) struct credentials credentials = { 0 };
	struct error err;

	if (credentials_parse("credentials", (const char *)data, size, &credentials, &err) < 0)
		return 0;

	const struct credential *found =
		credentials_for(&credentials, "https://ip.test/a/GEMM.bin");

	/* It is complete, and cannot start a header of its own. */
	if (found && !found->token && !found->password && !found->secret_key)
		abort();
	if (found && found->token && strpbrk(found->token, "\r\n "))
		abort();
	return 0;
}
