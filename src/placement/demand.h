/* SPDX-License-Identifier: Apache-2.0 */
/* What has lately been asked of one type of board, from which placement guesses what is next. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DEMAND_MAX_ENCODED 3072

struct demand;

/* Bytes that are absent, damaged or of an unknown version give an empty record. NULL: no memory. */
struct demand *demand_decode(const void *bytes, size_t size);
/* Returns the size used. The bytes mean the same on every architecture. */
size_t demand_encode(const struct demand *demand, unsigned char bytes[DEMAND_MAX_ENCODED]);
void demand_free(struct demand *demand);

/* Notes a granted request. `copies` counts the leased boards with that image, the new ones too. */
void demand_record(struct demand *demand, uint64_t image, size_t copies);
