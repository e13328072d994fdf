/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/signature.h"

#include "image/cache/file_version.h"
#include "image/verify/loader.h"
#include "image/verify/openssl.h"
#include "util/file.h"
#include "util/trust.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <string.h>

#define KEY_FILE_MAX_BYTES ((size_t)256 << 10)
#define MIN_SECURITY_BITS 112 /* RSA 2048 */

/* clang-format off */
#define FUNCTIONS(X) \
	X(BIO_new_mem_buf) X(BIO_free) X(PEM_read_bio) X(CRYPTO_free) X(ERR_set_mark) \
	X(ERR_pop_to_mark) X(d2i_PUBKEY) X(d2i_PublicKey) X(d2i_X509) X(X509_get_pubkey) \
	X(X509_free) X(EVP_PKEY_free) X(EVP_PKEY_is_a) X(EVP_PKEY_get_security_bits) \
	X(EVP_MD_CTX_new) X(EVP_MD_CTX_free) X(EVP_DigestVerifyInit_ex) X(EVP_DigestVerify) \
	X(EVP_PKEY_CTX_set_rsa_padding) X(EVP_DecodeBlock)
/* clang-format on */

static struct {
	FUNCTIONS(LOADER_MEMBER)
} ssl;
static const char *const names[] = { FUNCTIONS(LOADER_NAME) NULL };
static struct library libcrypto = { LIBCRYPTO_SONAME, LIBCRYPTO_PACKAGE, names, &ssl };

/* One signature held against the keys of one file. */
struct trial {
	const struct blob *sums, *signature;
	unsigned int keys;
	bool weak, verified;
};

static int read_key_file(const char *path, struct blob *ret, char signer[SIGNER_SIZE],
			 struct error *err)
{
	uint64_t hash = 0;
	struct stat st;

	if (trust_check(path, "the ip_trusted_keys file", err) < 0)
		return -1;

	AUTO_CLOSE int fd = open_regular(path, &st);
	ssize_t size = fd < 0 ? -1 : file_read_all(fd, KEY_FILE_MAX_BYTES, &ret->data);

	if (size < 0 && errno == EFBIG)
		return error_raise(err, REASON_SETTING, "split it, or name a public key",
				   "the ip_trusted_keys file %s is larger than %zu KiB", path,
				   KEY_FILE_MAX_BYTES >> 10);
	if (size < 0)
		return error_raise(err, REASON_SETTING, "name a public key",
				   "cannot read the ip_trusted_keys file %s: %m", path);
	ret->size = size;
	/* DER has NULs within. Only root writes keys, so nobody seeks a collision. */
	for (const char *at = ret->data; at <= ret->data + size; at += strlen(at) + 1)
		hash = hash * 31 + text_hash(at);
	text_format(signer, SIGNER_SIZE, "%016" PRIx64, hash);
	return 0;
}

bool signature_still_trusted(const struct config *config, const char *signer)
{
	for (size_t i = 0; i < config->ip_trusted_keys.count; i++) {
		char present[SIGNER_SIZE];
		struct error ignored;
		struct blob file;

		if (read_key_file(config->ip_trusted_keys.items[i], &file, present, &ignored) < 0)
			continue;
		free(file.data);
		if (strcmp(present, signer) == 0)
			return true;
	}
	return config->ip_trusted_keys.count == 0;
}

static bool verifies(const struct trial *trial, EVP_PKEY *key, const char *digest, bool pss)
{
	EVP_MD_CTX *context = ssl.EVP_MD_CTX_new();
	EVP_PKEY_CTX *options;
	bool good =
		context &&
		ssl.EVP_DigestVerifyInit_ex(context, &options, digest, NULL, NULL, key, NULL) ==
			1 &&
		(!pss || ssl.EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1) &&
		ssl.EVP_DigestVerify(context, (unsigned char *)trial->signature->data,
				     trial->signature->size, (unsigned char *)trial->sums->data,
				     trial->sums->size) == 1;

	ssl.EVP_MD_CTX_free(context);
	return good;
}

/* A bare signature does not say how it was made, so each sound way is tried. */
static bool signed_by(const struct trial *trial, EVP_PKEY *key)
{
	static const char *const digests[] = { "SHA256", "SHA384", "SHA512" };

	if (ssl.EVP_PKEY_is_a(key, "ED25519") || ssl.EVP_PKEY_is_a(key, "ED448"))
		return verifies(trial, key, NULL, false);
	for (size_t i = 0; i < COUNT_OF(digests); i++)
		if (verifies(trial, key, digests[i], false) ||
		    (ssl.EVP_PKEY_is_a(key, "RSA") && verifies(trial, key, digests[i], true)))
			return true;
	return false;
}

static EVP_PKEY *decode_key(const unsigned char *der, long size, const char *label)
{
	const unsigned char *at = der;

	if (text_equal(label, PEM_STRING_RSA_PUBLIC))
		return ssl.d2i_PublicKey(EVP_PKEY_RSA, NULL, &at, size);

	EVP_PKEY *key = ssl.d2i_PUBKEY(NULL, &at, size);
	X509 *certificate = key ? NULL : ssl.d2i_X509(NULL, &der, size);

	if (certificate)
		key = ssl.X509_get_pubkey(certificate);
	ssl.X509_free(certificate);
	return key;
}

static void try_key(struct trial *trial, const unsigned char *der, long size, const char *label)
{
	EVP_PKEY *key = decode_key(der, size, label);

	if (!key)
		return;
	trial->keys++;
	if (ssl.EVP_PKEY_get_security_bits(key) < MIN_SECURITY_BITS)
		trial->weak = true;
	else if (signed_by(trial, key))
		trial->verified = true;
	ssl.EVP_PKEY_free(key);
}

static void try_key_file(struct trial *trial, const struct blob *file)
{
	BIO *bio = ssl.BIO_new_mem_buf(file->data, (int)file->size);
	char *label, *header;
	unsigned char *der;
	long size;

	/* The host program may use OpenSSL too, and must not find our failed tries. */
	ssl.ERR_set_mark();
	while (bio && ssl.PEM_read_bio(bio, &label, &header, &der, &size) == 1) {
		try_key(trial, der, size, label);
		ssl.CRYPTO_free(label, NULL, 0);
		ssl.CRYPTO_free(header, NULL, 0);
		ssl.CRYPTO_free(der, NULL, 0);
	}
	if (!trial->keys)
		try_key(trial, (unsigned char *)file->data, (long)file->size, NULL);
	ssl.ERR_pop_to_mark();
	ssl.BIO_free(bio);
}

/* Leaves `ret` alone unless the signature is base64. Its data has room for the signature. */
static bool decode_base64(const struct blob *signature, struct blob *ret)
{
	unsigned char text[SIGNATURE_MAX_BYTES];
	size_t used = 0, padding = 0;

	for (size_t i = 0; i < signature->size && used < sizeof(text); i++)
		if (!signature->data[i] || !strchr(" \t\r\n", signature->data[i]))
			text[used++] = signature->data[i];
	while (padding < used && text[used - 1 - padding] == '=')
		padding++;

	int size = ssl.EVP_DecodeBlock((unsigned char *)ret->data, text, (int)used);

	if (size <= (int)padding)
		return false;
	ret->size = size - padding;
	return true;
}

int signature_verify(const struct config *config, const struct blob *sums,
		     const struct blob *signature, const char *where, char signer[SIGNER_SIZE],
		     struct error *err)
{
	char bytes[SIGNATURE_MAX_BYTES];
	struct blob decoded = { .data = bytes };

	if (library_load(&libcrypto, err) < 0)
		return -1;
	if (decode_base64(signature, &decoded))
		signature = &decoded;
	for (size_t i = 0; i < config->ip_trusted_keys.count; i++) {
		const char *path = config->ip_trusted_keys.items[i];
		struct trial trial = { .sums = sums, .signature = signature };
		struct blob file;

		if (read_key_file(path, &file, signer, err) < 0)
			return -1;
		try_key_file(&trial, &file);
		free(file.data);
		if (trial.verified)
			return 0;
		if (!trial.keys || trial.weak)
			return error_raise(
				err, REASON_SETTING, NULL, "the ip_trusted_keys file %s %s", path,
				trial.weak ? "holds a weak key; use Ed25519, ECDSA, or RSA "
					     "of 2048 bits or more"
					   : "holds no public key; write one with openssl "
					     "pkey -pubout");
	}
	return error_raise(
		err, REASON_SIGNATURE, "sign them again",
		"the signature of %s is by none of ip_trusted_keys, or the sums have changed since",
		where);
}
