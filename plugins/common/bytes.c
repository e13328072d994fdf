/* SPDX-License-Identifier: Apache-2.0 */
#include "common/bytes.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

int bytes_map(const struct fpgalease_host *host, const char *path, struct bytes *ret)
{
	/* O_NONBLOCK, or a FIFO would wait for its writer. */
	SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat st;

	*ret = (struct bytes){ .data = (const uint8_t *)"" };
	if (fd < 0 || fstat(fd, &st) < 0)
		return failed(host, "cannot open the image %s: %m; check its path and mode", path);
	if (!S_ISREG(st.st_mode))
		return bad_image(host, "%s is not a regular file; name the image itself", path);
	if ((uint64_t)st.st_size > SIZE_MAX / 2)
		return bad_image(host, "%s is too large for this machine; check the file", path);
	if (st.st_size == 0)
		return FPGALEASE_PLUGIN_OK;

	void *data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return failed(host, "cannot map the image %s: %m; copy it to a local disk", path);
	*ret = (struct bytes){ .data = data, .size = st.st_size };
	return FPGALEASE_PLUGIN_OK;
}

void bytes_unmap(struct bytes *file)
{
	if (file->size)
		munmap((void *)file->data, file->size);
	*file = (struct bytes){ 0 };
}

bool bytes_slice(struct bytes from, uint64_t offset, uint64_t size, struct bytes *ret)
{
	if (!from.data || offset > from.size || size > from.size - offset)
		return false;
	*ret = (struct bytes){ .data = from.data + offset, .size = size };
	return true;
}

bool bytes_rest(struct bytes from, uint64_t offset, struct bytes *ret)
{
	return offset <= from.size && bytes_slice(from, offset, from.size - offset, ret);
}

bool bytes_match(struct bytes from, uint64_t offset, const void *expected, size_t size)
{
	struct bytes part;

	return bytes_slice(from, offset, size, &part) && memcmp(part.data, expected, size) == 0;
}

size_t bytes_find(struct bytes from, uint64_t offset, size_t limit, const void *expected,
		  size_t size)
{
	struct bytes rest;

	if (!bytes_rest(from, offset, &rest))
		return 0;
	const uint8_t *found =
		memmem(rest.data, rest.size < limit ? rest.size : limit, expected, size);
	return found ? found - from.data + size : 0;
}

bool bytes_take_line(struct bytes *rest, struct bytes *line)
{
	if (!rest->size)
		return false;
	const uint8_t *end = memchr(rest->data, '\n', rest->size);
	size_t size = end ? (size_t)(end - rest->data) : rest->size;

	*line = (struct bytes){ rest->data, size - (size && rest->data[size - 1] == '\r') };
	return bytes_rest(*rest, size + !!end, rest);
}

struct bytes bytes_without_bom(struct bytes text)
{
	if (bytes_match(text, 0, "\xef\xbb\xbf", 3))
		bytes_rest(text, 3, &text);
	return text;
}

static bool read_integer(struct bytes from, uint64_t offset, size_t width, bool big, uint64_t *ret)
{
	struct bytes part;

	if (!bytes_slice(from, offset, width, &part))
		return false;
	*ret = 0;
	for (size_t i = 0; i < width; i++)
		*ret = *ret << 8 | part.data[big ? i : width - 1 - i];
	return true;
}

bool bytes_le(struct bytes from, uint64_t offset, size_t width, uint64_t *ret)
{
	return read_integer(from, offset, width, false, ret);
}

bool bytes_be(struct bytes from, uint64_t offset, size_t width, uint64_t *ret)
{
	return read_integer(from, offset, width, true, ret);
}

bool bytes_text(struct bytes from, char *to, size_t size)
{
	size_t length = from.size ? strnlen((const char *)from.data, from.size) : 0;

	while (length && isspace(from.data[length - 1]))
		length--;

	size_t kept = length < size ? length : size - 1;
	for (size_t i = 0; i < kept; i++)
		to[i] = from.data[i] >= ' ' && from.data[i] <= '~' ? from.data[i] : '?';
	to[kept] = '\0';
	return kept == length;
}
