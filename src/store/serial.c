/* SPDX-License-Identifier: Apache-2.0 */
#include "store/serial.h"

#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

int64_t serial_read(const char *state_dir)
{
	char path[PATH_MAX], text[32];

	TEXT_FORMAT(path, "%s/serial", state_dir);
	return file_read_small(path, text, sizeof(text)) > 0 ? strtoll(text, NULL, 10) : 0;
}

void serial_write(const char *state_dir, int64_t serial)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/serial", state_dir);

	/* The number only grows, so it is written over the last one and the file is never empty. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (fd >= 0)
		dprintf(fd, "%" PRId64 "\n", serial);
}
