/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/digest.h"

#include <openssl/evp.h>

static int failed(struct error *err)
{
	return error_raise(err, REASON_BUG,
			   "check its configuration with openssl dgst -sha256 /dev/null",
			   "OpenSSL cannot compute SHA-256");
}

int digest_new(struct digest **ret, struct error *err)
{

	EVP_MD_CTX *context = EVP_MD_CTX_new();

	if (!context)
		return error_oom(err);
	if (EVP_DigestInit_ex(context, EVP_sha256(), NULL) != 1) {
		EVP_MD_CTX_free(context);
		return failed(err);
	}
	*ret = (struct digest *)context;
	return 0;
}

void digest_free(struct digest *digest)
{
	EVP_MD_CTX_free((EVP_MD_CTX *)digest);
}

int digest_add(struct digest *digest, const void *data, size_t size, struct error *err)
{
	return EVP_DigestUpdate((EVP_MD_CTX *)digest, data, size) == 1 ? 0 : failed(err);
}

int digest_add_file(struct digest *digest, int fd, const char *path,
		    const struct observer *observer, struct error *err)
{
	AUTO_FREE char *block = malloc(BLOCK_BYTES);

	if (!block)
		return error_oom(err);
	for (off_t at = 0;;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, block, BLOCK_BYTES, at));

		if (got < 0)
			return error_raise(err, REASON_FILE, "check its disk", "cannot read %s: %m",
					   path);
		if (got == 0)
			return 0;
		if (observer_cancelled(observer))
			return error_cancelled(err);
		if (digest_add(digest, block, got, err) < 0)
			return -1;
		at += got;
	}
}

int digest_finish(struct digest *digest, char sha256[SHA256_HEX_SIZE], struct error *err)
{
	unsigned char bytes[EVP_MAX_MD_SIZE];

	if (EVP_DigestFinal_ex((EVP_MD_CTX *)digest, bytes, NULL) != 1)
		return failed(err);
	for (size_t i = 0; i < SHA256_HEX_SIZE / 2; i++)
		text_format(sha256 + 2 * i, 3, "%02x", bytes[i]);
	return 0;
}

int digest_file(int fd, const char *path, const struct observer *observer,
		char sha256[SHA256_HEX_SIZE], struct error *err)
{
	struct digest *digest = NULL;
	bool done = digest_new(&digest, err) == 0 &&
		    digest_add_file(digest, fd, path, observer, err) == 0 &&
		    digest_finish(digest, sha256, err) == 0;

	digest_free(digest);
	return done ? 0 : -1;
}
