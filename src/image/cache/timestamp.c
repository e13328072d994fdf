/* SPDX-License-Identifier: Apache-2.0 */
/* "WALL_MS BOOT_US BOOT_ID". Release 0.1.1 wrote the first alone. */
#include "image/cache/timestamp.h"

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

void timestamp_boot_id(char id[BOOT_ID_BYTES])
{
	if (file_read_small("/proc/sys/kernel/random/boot_id", id, BOOT_ID_BYTES) < 0)
		id[0] = '\0';
	id[strcspn(id, "\n")] = '\0';
}

void timestamp_now(char timestamp[TIMESTAMP_SIZE])
{
	char id[BOOT_ID_BYTES];

	timestamp_boot_id(id);
	text_format(timestamp, TIMESTAMP_SIZE, "%" PRId64 " %" PRId64 " %s", clock_wall_ms(),
		    clock_boot_us(), id);
}

/* Each is -1 where that clock cannot tell. */
struct readings {
	int64_t wall_ms, boot_us;
};

static int64_t past_reading(const char *text, int64_t now)
{
	uint64_t value;

	return text && text_to_unsigned(text, now, &value) ? (int64_t)value : -1;
}

static struct readings read_timestamp(const char *timestamp)
{
	char text[TIMESTAMP_SIZE], id[BOOT_ID_BYTES], *rest = text;

	TEXT_COPY(text, timestamp);
	timestamp_boot_id(id);

	const char *wall = strsep(&rest, " "), *boot = strsep(&rest, " ");

	return (struct readings){ past_reading(wall, clock_wall_ms()),
				  text_equal(rest, id) ? past_reading(boot, clock_boot_us()) : -1 };
}

bool timestamp_is_within(const char *timestamp, int64_t ms)
{
	struct readings then = read_timestamp(timestamp);

	return then.wall_ms >= 0 && clock_wall_ms() - then.wall_ms < ms &&
	       (then.boot_us < 0 || (clock_boot_us() - then.boot_us) / 1000 < ms);
}

bool timestamp_is_since(const char *timestamp, int64_t boot_us)
{
	return read_timestamp(timestamp).boot_us >= boot_us;
}
