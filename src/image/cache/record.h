/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A record says what a path, an address or an IP was last found to hold. If one is lost, its source
 * is simply asked again.
 */
#pragma once

#include "image/cache/cache.h"
#include "image/cache/timestamp.h"

#define RECORD_KEY_SIZE (PATH_MAX + 1024)
#define RECORD_FILE_SIZE 17
#define ETAG_SIZE 256
#define DATE_SIZE 64
#define NUMBER_SIZE 24
#define ANSWER_KEY_PREFIX "route " /* of the records that search/answer.h describes */

struct record {
	char key[RECORD_KEY_SIZE];
	char image[IMAGE_NAME_SIZE];   /* in the cache; "" for nothing */
	char gzipped[SHA256_HEX_SIZE]; /* the digest of the file that it was unpacked from; or "" */
	char source[PATH_MAX];         /* where an IP was found */
	char ip[ID_SIZE], type[TYPE_NAME_SIZE];
	char version[ETAG_SIZE];    /* as in file_version.h, or an ETag */
	char modified[DATE_SIZE];   /* Last-Modified */
	char size[NUMBER_SIZE];     /* as the server stated it */
	char redirect[NUMBER_SIZE]; /* which address gave those three; see struct http_reply */
	char young[2];              /* not "" if the server's file had only just changed */
	/*
	 * Of a file, the versions of SHA256SUMS and its signature. Of a part of a download, the
	 * digest that it must come to. Of an address, whether sums under other names were found.
	 */
	char sums[256];
	char signer[SIGNER_SIZE];        /* see search/trusted_keys.h */
	char checked[TIMESTAMP_SIZE];    /* when its source was last asked */
	char failure[1024], remedy[512]; /* why its source did not answer then */
	char answered[TIMESTAMP_SIZE];   /* with a failure, when its source last did answer */
};

/* The name of the files that belong to a key. Two keys may share one; records tell them apart. */
void record_file_name(const char *key, char name[RECORD_FILE_SIZE]);

/* Without a whole record for `key`, gives an empty one and false. */
bool record_read(const struct config *config, const char *key, struct record *ret);
bool record_read_file(const struct config *config, const char *name, struct record *ret);
/* The caller should have begun the key's shared fetch. */
void record_write(const struct config *config, const struct record *record);
void record_remove(const struct config *config, const char *key);

/* Calls `each` with every record that has an image. */
int record_each(const struct config *config,
		int (*each)(void *data, const struct record *record, struct error *err), void *data,
		struct error *err);
/* The part of its source that follows the repository; NULL if it is from elsewhere. */
const char *record_path_in(const struct record *record, const char *repository);

/* Begins with the digest of the file as its repository stores it, which is what sums list. */
static inline const char *record_file_digest(const struct record *record)
{
	return *record->gzipped ? record->gzipped : record->image;
}

/* Whether its source was asked within cache_ttl. */
bool record_is_fresh(const struct config *config, const struct record *record);
