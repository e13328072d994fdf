/* SPDX-License-Identifier: Apache-2.0 */
/* Whatever is read as a time can be written, and read back as the same. */
#include "cli/text/format.h"
#include "support/fuzz.h"

#include <string.h>

#define YEAR_10000_MS INT64_C(253402300800000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	int64_t time_ms, again_ms;
	char written[48];

	if (!text || !parse_time_or_age(text, 1700000000000, &time_ms) || time_ms >= YEAR_10000_MS)
		return 0;
	text_from_time(time_ms, written, sizeof(written));
	if (!parse_time(written, &again_ms) || again_ms != time_ms)
		abort();
	return 0;
}
