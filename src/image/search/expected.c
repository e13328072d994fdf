/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/expected.h"

void sums_files_done(struct sums_files *files)
{
	free(TAKE(files->sums.data));
	free(TAKE(files->signature.data));
}

int expected_from(const struct config *config, const struct sums_files *files, const char *name,
		  struct expected *ret, struct error *err)
{
	const struct blob *sums = &files->sums;

	*ret = (struct expected){ 0 };
	if (config->ip_trusted_keys.count) {
		if (!sums->data || !files->signature.data)
			return error_raise(err, REASON_SIGNATURE,
					   "list the image in " SUMS_NAME " and sign that",
					   "%s has no signature, which ip_trusted_keys demands: "
					   "%s%s is missing",
					   name, files->where, sums->data ? ".sig" : "");
		if (signature_verify(config, sums, &files->signature, files->where, ret->signer,
				     err) < 0)
			return -1;
	}
	if (!sums->data)
		return 0;
	return sums_find(&(struct sums){ files->where, sums->data, sums->size }, name, &ret->sum,
			 err);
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
