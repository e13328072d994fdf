/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/http_reply.h"
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct http_reply reply = { 0 };
	char reason[64];

	for (const uint8_t *line = data, *end = data + size; line < end;) {
		const uint8_t *next = memchr(line, '\n', end - line);

		next = next ? next + 1 : end;
		http_reply_add_line(&reply, (const char *)line, next - line);
		line = next;
	}
	memcpy(reply.excerpt, data,
	       size < sizeof(reply.excerpt) ? size : sizeof(reply.excerpt) - 1);
	http_reply_reason(&reply, reason, sizeof(reason));
	if (strpbrk(reply.etag, "\r\n") || strpbrk(reply.modified, "\r\n") || strchr(reason, '<'))
		abort();
	return 0;
}
