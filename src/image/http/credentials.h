/* SPDX-License-Identifier: Apache-2.0 */
/* The file that ip_credentials names. No message ever quotes from it. */
#pragma once

#include "config/config.h"
#include "config/ini.h"

#define CREDENTIALS_MAX_BYTES ((size_t)256 << 10)

/* A token, a password or S3 keys; what is not given is NULL. */
struct credential {
	const char *scope; /* the address that it is for; NULL for the only server there is */
	const char *token, *user, *password, *access_key, *secret_key, *session_token, *region;
	unsigned int line;
};

struct credentials {
	struct ini ini; /* the items point into it */
	struct credential *items;
	size_t count;
};

/* Both fill a zeroed structure. Release it with credentials_done(), after a failure too. */
int credentials_load(const struct config *config, struct credentials *ret, struct error *err);
int credentials_parse(const char *path, const char *bytes, size_t size, struct credentials *ret,
		      struct error *err);
void credentials_done(struct credentials *credentials);

/*
 * Whether sending it to the address would put a secret on the network unencrypted, without the
 * operator having asked for that by naming its section with an http:// address.
 */
bool credential_would_leak(const struct config *config, const struct credential *credential,
			   const char *address);
/* Fails if the repository's own credential would. */
int credentials_check_repository(const struct config *config, const struct credentials *credentials,
				 const char *repository, struct error *err);

/*
 * What to show at `realm`, where the registry `repository` sends us for a token: the registry's own
 * secret, or else that of the realm's section, or NULL. Fails if a secret would leak.
 */
int credentials_for_realm(const struct config *config, const struct credentials *credentials,
			  const char *repository, const char *realm, const struct credential **ret,
			  struct error *err);

/* That of the narrowest scope that covers the address; or NULL. */
const struct credential *credentials_for(const struct credentials *credentials,
					 const char *address);
