/* SPDX-License-Identifier: Apache-2.0 */
/* What an image's file may be called: ID.EXT, or ID.EXT.gz if it is gzipped. */
#pragma once

#include "image/cache/cache.h"

#define GZIP_SUFFIX ".gz"
#define FILE_NAME_SIZE (ID_SIZE + EXTENSION_SIZE + sizeof(GZIP_SUFFIX))

struct file_name {
	char text[FILE_NAME_SIZE];
	const char *extension;
};

/*
 * The names that the IP may have, in the order of search: with each extension, and then with each
 * gzipped. False once `index` is past the last.
 */
bool file_name_at(const char *ip, const struct text_list *extensions, size_t index,
		  struct file_name *ret);
/* The one of `extensions` that `path` ends in, gzipped or not, whatever its letter case; or NULL.
 */
const char *extension_among(const char *path, const struct text_list *extensions);
/* Whether the file must be unpacked to give an image of that extension, which may be tar.gz. */
bool file_name_is_gzipped(const char *path, const char *extension);
/* The length of `name` without .gz and without `extension`, or else without its last extension. */
size_t file_name_stem(const char *name, const char *extension);
