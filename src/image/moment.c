/* SPDX-License-Identifier: Apache-2.0 */
/* "WALL_MS BOOT_US BOOT_ID". Release 0.1.1 wrote the first alone. */
#include "image/moment.h"

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

void moment_boot_id(char id[BOOT_ID_BYTES])
{
	if (file_read_small("/proc/sys/kernel/random/boot_id", id, BOOT_ID_BYTES) < 0)
		id[0] = '\0';
	id[strcspn(id, "\n")] = '\0';
}

void moment_now(char moment[MOMENT_SIZE])
{
	char id[BOOT_ID_BYTES];

	moment_boot_id(id);
	text_format(moment, MOMENT_SIZE, "%" PRId64 " %" PRId64 " %s", clock_wall_ms(),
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

static struct readings read_moment(const char *moment)
{
	char text[MOMENT_SIZE], id[BOOT_ID_BYTES], *rest = text;

	TEXT_COPY(text, moment);
	moment_boot_id(id);

	const char *wall = strsep(&rest, " "), *boot = strsep(&rest, " ");

	return (struct readings){ past_reading(wall, clock_wall_ms()),
				  text_equal(rest, id) ? past_reading(boot, clock_boot_us()) : -1 };
}

bool moment_is_within(const char *moment, int64_t ms)
{
	struct readings then = read_moment(moment);

	return then.wall_ms >= 0 && clock_wall_ms() - then.wall_ms < ms &&
	       (then.boot_us < 0 || (clock_boot_us() - then.boot_us) / 1000 < ms);
}

bool moment_is_since(const char *moment, int64_t boot_us)
{
	return read_moment(moment).boot_us >= boot_us;
}
