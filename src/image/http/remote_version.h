/* SPDX-License-Identifier: Apache-2.0 */
/* Which version of a file a server's answer is about, and how far that can be relied on. */
#pragma once

#include "image/http/http_reply.h"

/* A file that changed less than this long ago may change again under the same date. */
#define VERSION_SETTLE_MS 2000

/* Fills the record's version, modified, size, redirect and young. */
void remote_version_note(struct record *record, const struct http_reply *reply);
void remote_version_copy(struct record *to, const struct record *from);

bool remote_version_has_strong_etag(const struct record *record);
/* Whether an answer with the same ETag, date, size and address is certain to be the same bytes. */
bool remote_version_identifies(const struct record *record);
/* Whether the answer's ETag, date or size says that it is another file. */
bool remote_version_differs(const struct record *record, const struct http_reply *reply);
/* Whether the answer is certain to be about the same bytes. */
bool remote_version_is_same(const struct record *record, const struct http_reply *reply);
