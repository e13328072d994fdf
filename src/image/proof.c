/* SPDX-License-Identifier: Apache-2.0 */
#include "image/proof.h"

void evidence_done(struct evidence *evidence)
{
	free(TAKE(evidence->sums.data));
	free(TAKE(evidence->signature.data));
}

int proof_from(const struct config *config, const struct evidence *evidence, const char *name,
	       struct proof *ret, struct error *err)
{
	const struct blob *sums = &evidence->sums;

	*ret = (struct proof){ 0 };
	if (config->ip_trusted_keys.count) {
		if (!sums->data || !evidence->signature.data)
			return error_set(
				err, FPGALEASE_BAD_IMAGE,
				"%s has no signature, which ip_trusted_keys demands: %s%s is "
				"missing; list the image in " SUMS_NAME " and sign that",
				name, evidence->where, sums->data ? ".sig" : "");
		if (signature_verify(config, sums, &evidence->signature, evidence->where,
				     ret->signer, err) < 0)
			return -1;
	}
	if (!sums->data)
		return 0;
	return sums_find(&(struct sums){ evidence->where, sums->data, sums->size }, name, &ret->sum,
			 err);
}

bool proof_accepts(const struct proof *proof, const char *sha256)
{
	return text_starts_with(sha256, proof->sum.sha256) ||
	       (*proof->sum.replaced && text_starts_with(sha256, proof->sum.replaced));
}

int proof_check(const struct proof *proof, const char *source, const char *where,
		const char *sha256, struct error *err)
{
	if (proof_accepts(proof, sha256))
		return 0;
	return error_set(err, FPGALEASE_BAD_IMAGE,
			 "%s has the wrong checksum: its SHA-256 is %s, but %s says %s; put the "
			 "right image there, or correct the sums",
			 source, sha256, where, proof->sum.sha256);
}
