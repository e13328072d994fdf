/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/gzip.h"
#include "support/fuzz.h"
#include "util/file.h"

#include <sys/mman.h>

#define LIMIT 300000

static int count(void *total, UNUSED const void *bytes, size_t size, UNUSED struct error *err)
{
	*(size_t *)total += size;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct config config = { .max_image_size = LIMIT };
	AUTO_CLOSE int fd = memfd_create("gzip", MFD_CLOEXEC);
	struct gzip_file file = { &config, &(struct observer){ 0 }, "fuzz.gz", fd };
	struct error err;
	size_t total = 0;

	if (file_write_all(fd, data, size) < 0)
		abort();

	bool whole = gzip_unpack(&file, count, &total, &err) == 0;

	if (total > LIMIT || (whole ? !total : err.code != FPGALEASE_BAD_IMAGE))
		abort();
	/* What was whole is not with a byte more. */
	if (whole &&
	    (file_write_all(fd, "", 1) < 0 || gzip_unpack(&file, count, &total, &err) == 0))
		abort();
	return 0;
}
