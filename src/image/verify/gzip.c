/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/gzip.h"

#include "image/search/content.h"
#include "image/verify/digest.h"
#include "util/file.h"

#include <string.h>
#include <zlib.h>

#define MAGIC "\x1f\x8b\x08"
#define ONLY_GZIP (MAX_WBITS + 16)

struct unpacking {
	z_stream stream;
	unsigned char in[BLOCK_BYTES], out[BLOCK_BYTES];
	uint64_t read, written;
};

static int damaged(const struct gzip_file *file, const char *how, struct error *err)
{
	return error_raise(err, REASON_NOT_AN_IMAGE, "gzip the image again, and copy all of it",
			   "%s is no whole gzip file: %s", file->path, how);
}

/* Leaves no input only at the end of the file. */
static int refill(const struct gzip_file *file, struct unpacking *it, struct error *err)
{
	if (it->stream.avail_in)
		return 0;

	ssize_t got = TEMP_FAILURE_RETRY(pread(file->fd, it->in, sizeof(it->in), it->read));

	if (got < 0)
		return error_raise(err, REASON_FILE, "check its disk", "cannot read %s: %m",
				   file->path);
	it->stream.next_in = it->in;
	it->stream.avail_in = got;
	it->read += got;
	return 0;
}

/* A file may hold several members, as cat and bgzip write it. Nothing else may follow the first. */
static int unpack(const struct gzip_file *file, struct unpacking *it, gzip_write_fn *write,
		  void *data, struct error *err)
{
	bool has_ended_once = false;

	for (int status = Z_OK;; has_ended_once |= status == Z_STREAM_END) {
		if (observer_cancelled(file->observer))
			return error_cancelled(err);
		if (refill(file, it, err) < 0)
			return -1;
		if (status == Z_STREAM_END && !it->stream.avail_in)
			return content_check_size(file->config, file->path, it->written, err);
		if (status == Z_STREAM_END)
			inflateReset(&it->stream);
		it->stream.next_out = it->out;
		it->stream.avail_out = sizeof(it->out);
		status = inflate(&it->stream, Z_NO_FLUSH);
		if (status == Z_MEM_ERROR)
			return error_oom(err);
		if (status != Z_OK && status != Z_STREAM_END)
			return damaged(file,
				       has_ended_once && !it->stream.total_out
					       ? "other bytes follow its end"
				       : it->stream.msg ? it->stream.msg
							: "it is cut short",
				       err);

		size_t size = sizeof(it->out) - it->stream.avail_out;

		/* A server may have compressed the file once more on the way. */
		if (!it->written && size >= strlen(MAGIC) &&
		    memcmp(it->out, MAGIC, strlen(MAGIC)) == 0)
			return error_raise(err, REASON_NOT_AN_IMAGE, "gzip the image only once",
					   "%s is gzipped twice", file->path);
		it->written += size;
		if (size && content_check_size(file->config, file->path, it->written, err) < 0)
			return error_prefix(err, "once unpacked");
		if (size && write(data, it->out, size, err) < 0)
			return -1;
	}
}

int gzip_unpack(const struct gzip_file *file, gzip_write_fn *write, void *data, struct error *err)
{
	AUTO_FREE struct unpacking *it = calloc(1, sizeof(*it));

	if (!it || inflateInit2(&it->stream, ONLY_GZIP) != Z_OK)
		return error_oom(err);

	int result = unpack(file, it, write, data, err);

	inflateEnd(&it->stream);
	return result;
}

static int write_temporary(void *fd, const void *bytes, size_t size, struct error *err)
{
	if (file_write_all(*(int *)fd, bytes, size) == 0)
		return 0;
	return error_raise(err, REASON_FILE, "free space there, or unpack it yourself",
			   "cannot unpack the image in " P_tmpdir ": %m");
}

int gzip_unpack_to(const struct gzip_file *file, int fd, struct error *err)
{
	return gzip_unpack(file, write_temporary, &fd, err);
}
