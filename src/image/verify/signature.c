/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/signature.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <string.h>

#define MIN_SECURITY_BITS 112 /* RSA 2048 */

/* The check of one signature against the keys of one file. */
struct trial {
	const struct blob *sums, *signature;
	unsigned int keys;
	bool weak, verified;
};

static bool verifies(const struct trial *trial, EVP_PKEY *key, const char *digest, bool pss)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	EVP_PKEY_CTX *options;
	bool good =
		context &&
		EVP_DigestVerifyInit_ex(context, &options, digest, NULL, NULL, key, NULL) == 1 &&
		(!pss || EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1) &&
		EVP_DigestVerify(context, (unsigned char *)trial->signature->data,
				 trial->signature->size, (unsigned char *)trial->sums->data,
				 trial->sums->size) == 1;

	EVP_MD_CTX_free(context);
	return good;
}

/* A bare signature does not say how it was made, so each sound way is tried. */
static bool signed_by(const struct trial *trial, EVP_PKEY *key)
{
	static const char *const digests[] = { "SHA256", "SHA384", "SHA512" };

	if (EVP_PKEY_is_a(key, "ED25519") || EVP_PKEY_is_a(key, "ED448"))
		return verifies(trial, key, NULL, false);
	for (size_t i = 0; i < COUNT_OF(digests); i++)
		if (verifies(trial, key, digests[i], false) ||
		    (EVP_PKEY_is_a(key, "RSA") && verifies(trial, key, digests[i], true)))
			return true;
	return false;
}

static EVP_PKEY *decode_key(const unsigned char *der, long size, const char *label)
{
	const unsigned char *at = der;

	if (text_equal(label, PEM_STRING_RSA_PUBLIC))
		return d2i_PublicKey(EVP_PKEY_RSA, NULL, &at, size);

	EVP_PKEY *key = d2i_PUBKEY(NULL, &at, size);
	X509 *certificate = key ? NULL : d2i_X509(NULL, &der, size);

	if (certificate)
		key = X509_get_pubkey(certificate);
	X509_free(certificate);
	return key;
}

static void try_key(struct trial *trial, const unsigned char *der, long size, const char *label)
{
	EVP_PKEY *key = decode_key(der, size, label);

	if (!key)
		return;
	trial->keys++;
	if (EVP_PKEY_get_security_bits(key) < MIN_SECURITY_BITS)
		trial->weak = true;
	else if (signed_by(trial, key))
		trial->verified = true;
	EVP_PKEY_free(key);
}

static void try_key_file(struct trial *trial, const struct blob *file)
{
	BIO *bio = BIO_new_mem_buf(file->data, (int)file->size);
	char *label, *header;
	unsigned char *der;
	long size;

	while (bio && PEM_read_bio(bio, &label, &header, &der, &size) == 1) {
		try_key(trial, der, size, label);
		OPENSSL_free(label);
		OPENSSL_free(header);
		OPENSSL_free(der);
	}
	if (!trial->keys)
		try_key(trial, (unsigned char *)file->data, (long)file->size, NULL);
	BIO_free(bio);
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

	int size = EVP_DecodeBlock((unsigned char *)ret->data, text, (int)used);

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

	if (decode_base64(signature, &decoded))
		signature = &decoded;
	for (size_t i = 0; i < config->ip_trusted_keys.count; i++) {
		const char *path = config->ip_trusted_keys.items[i];
		struct trial trial = { .sums = sums, .signature = signature };
		struct blob file;

		if (trusted_key_read(path, &file, signer, err) < 0)
			return -1;
		try_key_file(&trial, &file);
		free(file.data);
		if (trial.verified)
			return 0;
		if (trial.weak)
			return error_raise(err, REASON_SETTING,
					   "use Ed25519, ECDSA, or RSA of 2048 bits or more",
					   "the ip_trusted_keys file %s holds a weak key", path);
		if (!trial.keys)
			return error_raise(err, REASON_SETTING,
					   "write one with openssl pkey -pubout",
					   "the ip_trusted_keys file %s holds no public key", path);
	}
	return error_raise(
		err, REASON_SIGNATURE, "sign them again",
		"the signature of %s is by none of ip_trusted_keys, or the sums have changed since",
		where);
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
