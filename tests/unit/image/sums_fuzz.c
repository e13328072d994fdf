/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/content.h"
#include "image/search/sums.h"
#include "support/fuzz.h"

#include <string.h>

static int check_entry(UNUSED void *data, const char *name, UNUSED bool exact, const char *sha256,
		       UNUSED struct error *err)
{
	if (strchr(name, '/') || strspn(sha256, "0123456789abcdef") != SHA256_HEX_SIZE - 1)
		abort();
	return 0;
}

/* Whatever the sums held, what ip add writes into them is what is read back. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sums sums = { "SHA256SUMS", (const char *)data, size };
	struct sum written = { 0 }, found;
	AUTO_FREE char *text = NULL;
	struct error err;

	if (sums_find(&sums, "GEMM.bin", &found, &err) == 0)
		check_entry(NULL, "", true, found.sha256, &err);
	if (sums_find_own(&sums, "GEMM.bin", &found, &err) == 0)
		check_entry(NULL, "", true, found.sha256, &err);
	sums_each(&sums, check_entry, NULL, &err);
	sums_each(&(struct sums){ sums.where, sums.bytes, size, "MCP" }, check_entry, NULL, &err);
	content_check_not_page(sums.bytes, size, sums.where, &err);
	memset(written.sha256, 'a', SHA256_HEX_SIZE - 1);
	if (sums_replace(&sums, "GEMM.bin", &written, &text, &err) < 0)
		return 0;
	sums = (struct sums){ "SHA256SUMS", text, strlen(text) };
	if (sums_find(&sums, "GEMM.bin", &found, &err) < 0 ||
	    strcmp(found.sha256, written.sha256) != 0)
		abort();
	return 0;
}
