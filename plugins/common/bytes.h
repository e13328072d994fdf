/* SPDX-License-Identifier: Apache-2.0 */
/* An image file in memory, and reads that cannot leave it. */
#pragma once

#include "common/base.h"

struct bytes {
	const uint8_t *data;
	size_t size;
};

/*
 * Maps a regular file and returns a plugin status. An empty file gives no bytes.
 * Declare the result as SCOPED(bytes_unmap) struct bytes name = { 0 }.
 */
int bytes_map(const struct fpgalease_host *host, const char *path, struct bytes *ret);
void bytes_unmap(struct bytes *file);

/* Each of these is false, and writes nothing, if what it is asked for lies beyond the end. */
bool bytes_slice(struct bytes from, uint64_t offset, uint64_t size, struct bytes *ret);
/* From `offset` to the end. */
bool bytes_rest(struct bytes from, uint64_t offset, struct bytes *ret);
bool bytes_match(struct bytes from, uint64_t offset, const void *expected, size_t size);
/* The offset just past the first `expected` that lies within `limit` bytes of `offset`, or 0. */
size_t bytes_find(struct bytes from, uint64_t offset, size_t limit, const void *expected,
		  size_t size);
/* Takes the next line off `rest`, without its LF or CR LF. False if nothing is left. */
bool bytes_take_line(struct bytes *rest, struct bytes *line);
/* Without the byte-order mark that an editor may have put before UTF-8 text. */
struct bytes bytes_without_bom(struct bytes text);
/* An unsigned integer of 1 to 8 bytes, little-endian or big-endian. */
bool bytes_le(struct bytes from, uint64_t offset, size_t width, uint64_t *ret);
bool bytes_be(struct bytes from, uint64_t offset, size_t width, uint64_t *ret);

/*
 * The text up to the first NUL or the end, without trailing white space, with '?' for all that is
 * not printable ASCII. False if it had to be cut to fit.
 */
bool bytes_text(struct bytes from, char *to, size_t size);
