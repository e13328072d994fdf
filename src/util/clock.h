/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Since boot. Every time limit uses this clock, which nobody can set. */
static inline int64_t clock_boot_us(void)
{
	return clock_read_us(CLOCK_BOOTTIME);
}

static inline int64_t clock_boot_ms(void)
{
	return clock_boot_us() / 1000;
}

/* Since the epoch. Only for showing to people. */
static inline int64_t clock_wall_ms(void)
{
	return clock_read_us(CLOCK_REALTIME) / 1000;
}

/* A signal cuts it short. */
static inline void clock_sleep_ms(int64_t ms)
{
	nanosleep(&(struct timespec){ .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000 }, NULL);
}
