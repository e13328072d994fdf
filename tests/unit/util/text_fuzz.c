/* SPDX-License-Identifier: Apache-2.0 */
/* The strict numbers, and the filter that a stranger's text passes on its way to a terminal. */
#include "support/fuzz.h"
#include "util/text.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	char digits[24];
	uint64_t number;
	int64_t ms;

	if (text_to_unsigned(text, UINT64_MAX, &number)) {
		TEXT_FORMAT(digits, "%.0" PRIu64, number);
		assert(text_equal(digits, text + strspn(text, "0")));
	}
	if (text_to_milliseconds(text, &ms))
		assert(ms >= 0 && (uint64_t)ms / 1000 == strtoull(text, NULL, 10));
	text_make_printable(text);
	for (const unsigned char *at = (unsigned char *)text; *at; at++)
		assert(*at >= ' ' && *at != 0x7f && !(at[0] == 0xc2 && at[1] < 0xa0));

	AUTO_FREE char *again = strdup(text);

	text_make_printable(again);
	assert(text_equal(text, again));
	return 0;
}
