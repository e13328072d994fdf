/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/file_name.h"

#include <string.h>
#include <strings.h>

bool file_name_at(const char *ip, const struct text_list *extensions, size_t index,
		  struct file_name *ret)
{
	if (index >= 2 * extensions->count)
		return false;
	ret->extension = extensions->items[index % extensions->count];
	TEXT_FORMAT(ret->text, "%s.%s%s", ip, ret->extension,
		    index < extensions->count ? "" : GZIP_SUFFIX);
	return true;
}

/* Whether the first `length` bytes of `path` end in a dot and the extension. */
static bool ends_in(const char *path, size_t length, const char *extension)
{
	size_t tail = strlen(extension);

	return length > tail && path[length - tail - 1] == '.' &&
	       strncasecmp(path + length - tail, extension, tail) == 0;
}

bool file_name_is_gzipped(const char *path, const char *extension)
{
	return ends_in(path, strlen(path), "gz") && !ends_in(path, strlen(path), extension);
}

static size_t unpacked_length(const char *path, const char *extension)
{
	return strlen(path) - (file_name_is_gzipped(path, extension) ? strlen(GZIP_SUFFIX) : 0);
}

const char *extension_among(const char *path, const struct text_list *extensions)
{
	EACH (extension, *extensions)
		if (ends_in(path, strlen(path), *extension))
			return *extension;
	EACH (extension, *extensions)
		if (ends_in(path, unpacked_length(path, *extension), *extension))
			return *extension;
	return NULL;
}

size_t file_name_stem(const char *name, const char *extension)
{
	size_t length = unpacked_length(name, extension);
	const char *dot = memrchr(name, '.', length);

	/* An extension may have a dot of its own, as bit.bin has. */
	if (ends_in(name, length, extension))
		return length - strlen(extension) - 1;
	return dot ? (size_t)(dot - name) : length;
}
