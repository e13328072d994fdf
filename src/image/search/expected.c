/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/expected.h"

void sums_files_done(struct sums_files *files)
{
	free(TAKE(files->sums.data));
	free(TAKE(files->signature.data));
}

bool expected_accepts(const struct expected *expected, const char *sha256)
{
	return text_starts_with(sha256, expected->sum.sha256) ||
	       (*expected->sum.replaced && text_starts_with(sha256, expected->sum.replaced));
}

int expected_check(const struct expected *expected, const char *source, const char *where,
		   const char *sha256, struct error *err)
{
	if (expected_accepts(expected, sha256))
		return 0;
	return error_raise(err, REASON_CHECKSUM, "put the right image there, or correct the sums",
			   "%s has the wrong checksum: its SHA-256 is %s, but %s says %s", source,
			   sha256, where, expected->sum.sha256);
}
