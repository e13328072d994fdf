/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A point in time, as text that can be stored. It holds the wall clock, which outlasts a boot, and
 * the time since boot, which nobody can set.
 */
#pragma once

#include "util/base.h"

#define BOOT_ID_BYTES 40
#define TIMESTAMP_SIZE 96

void timestamp_boot_id(char id[BOOT_ID_BYTES]);
void timestamp_now(char timestamp[TIMESTAMP_SIZE]);
/* Whether both clocks say that less than `ms` have passed. False for a time in the future. */
bool timestamp_is_within(const char *timestamp, int64_t ms);
/* Whether it lies in this boot, between `boot_us` and now. */
bool timestamp_is_since(const char *timestamp, int64_t boot_us);
