/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/trusted_keys.h"

#include "image/cache/file_version.h"
#include "util/file.h"
#include "util/trust.h"

#include <inttypes.h>
#include <string.h>

#define KEY_FILE_MAX_BYTES ((size_t)256 << 10)

int trusted_key_read(const char *path, struct blob *ret, char signer[SIGNER_SIZE],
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
	/* A DER file contains NULs. A weak hash will do, because only root writes these files. */
	for (const char *at = ret->data; at <= ret->data + size; at += strlen(at) + 1)
		hash = hash * 31 + text_hash(at);
	text_format(signer, SIGNER_SIZE, "%016" PRIx64, hash);
	return 0;
}

bool signer_is_trusted(const struct config *config, const char *signer)
{
	for (size_t i = 0; i < config->ip_trusted_keys.count; i++) {
		char present[SIGNER_SIZE];
		struct error ignored;
		struct blob file;

		if (trusted_key_read(config->ip_trusted_keys.items[i], &file, present, &ignored) <
		    0)
			continue;
		free(file.data);
		if (strcmp(present, signer) == 0)
			return true;
	}
	return config->ip_trusted_keys.count == 0;
}
