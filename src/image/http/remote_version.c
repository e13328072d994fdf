/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/remote_version.h"

#include "image/cache/file_version.h"
#include "util/clock.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#define MD5_DIGITS 32
#define WEAK_MARK "W/"

static const char *without_weak_mark(const char *etag)
{
	return text_starts_with(etag, WEAK_MARK) ? etag + strlen(WEAK_MARK) : etag;
}

/* Object stores make their ETags from the bytes, and web servers from the date and the size. */
static bool holds_digest(const char *etag)
{
	for (; *etag; etag++)
		if (strspn(etag, "0123456789abcdefABCDEF") >= MD5_DIGITS)
			return true;
	return false;
}

static bool is_young(const struct http_reply *reply)
{
	int64_t now = curl_getdate(reply->date, NULL);

	if (now < 0)
		now = clock_wall_ms() / 1000;
	return !holds_digest(reply->etag) &&
	       curl_getdate(reply->modified, NULL) > now - VERSION_SETTLE_MS / 1000;
}

/* "" if the answer does not state it. */
static void size_of(const struct http_reply *reply, char size[NUMBER_SIZE])
{
	int64_t bytes = reply->status == 206 ? reply->total : reply->length;

	size[0] = '\0';
	if (bytes > 0 && reply->status != 304)
		text_format(size, NUMBER_SIZE, "%" PRId64, bytes);
}

void remote_version_note(struct record *record, const struct http_reply *reply)
{
	TEXT_COPY(record->version, reply->etag);
	TEXT_COPY(record->modified, reply->modified);
	TEXT_COPY(record->redirect, reply->redirect);
	TEXT_COPY(record->young, is_young(reply) ? "1" : "");
	size_of(reply, record->size);
}

void remote_version_copy(struct record *to, const struct record *from)
{
	TEXT_COPY(to->version, from->version);
	TEXT_COPY(to->modified, from->modified);
	TEXT_COPY(to->redirect, from->redirect);
	TEXT_COPY(to->young, from->young);
	TEXT_COPY(to->size, from->size);
}

bool remote_version_has_strong_etag(const struct record *record)
{
	return *record->version && !text_starts_with(record->version, WEAK_MARK);
}

bool remote_version_identifies(const struct record *record)
{
	if (!*record->modified)
		return remote_version_has_strong_etag(record);
	return !*record->young && file_date_is_real(curl_getdate(record->modified, NULL));
}

/* A 304 or a 206 need not repeat what the whole answer would have said. */
static bool header_differs(const char *had, const char *has, const struct http_reply *reply)
{
	return (*has || reply->status == 200) && strcmp(had, has) != 0;
}

bool remote_version_differs(const struct record *record, const struct http_reply *reply)
{
	char size[NUMBER_SIZE];

	size_of(reply, size);
	return header_differs(without_weak_mark(record->version), without_weak_mark(reply->etag),
			      reply) ||
	       header_differs(record->modified, reply->modified, reply) ||
	       (*size && *record->size && strcmp(size, record->size) != 0);
}

bool remote_version_is_same(const struct record *record, const struct http_reply *reply)
{
	bool names_version = reply->status == 304 || *reply->modified ||
			     (*reply->etag && remote_version_has_strong_etag(record));

	return names_version && remote_version_identifies(record) &&
	       !remote_version_differs(record, reply) &&
	       strcmp(record->redirect, reply->redirect) == 0;
}
