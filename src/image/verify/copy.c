/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/copy.h"

#include "image/verify/digest.h"
#include "image/verify/incoming.h"
#include "image/verify/signature.h"
#include "image/verify/writers.h"

#include <string.h>

static int copy_in(const struct local_file *file, const struct file_state *state,
		   const struct expected *expected, struct shared_fetch *shared,
		   const char *subject, struct record *record, struct image *ret, struct error *err)
{
	AUTO_INCOMING struct incoming incoming = { 0 };
	struct writers_watch watch = { shared->config, shared->observer, file->path, state->fd,
				       file->from_user };

	/* Where there are sums, they will refuse a file that is only partly written. */
	if (!*expected->sum.sha256 && writers_wait(&watch, err) < 0)
		return -1;
	if (!file_is_unchanged(state->fd, &state->st))
		return CHANGED;
	file_version_settle(&state->st);
	if (incoming_begin(&incoming, shared, subject, file->path, file->extension, false, err) <
		    0 ||
	    incoming_copy(&incoming, state->fd, state->st.st_size, err) < 0)
		return -1;
	if (!file_is_unchanged(state->fd, &state->st))
		return CHANGED;
	if (incoming_finish(&incoming, err) < 0 ||
	    expected_check(expected, file->path, SUMS_NAME, incoming.sha256, err) < 0)
		return -1;
	return incoming_commit(&incoming, record, ret, err);
}

int copy_file(const struct local_file *file, const struct file_state *state,
	      struct shared_fetch *shared, const char *subject, struct image *ret,
	      struct error *err)
{
	const struct config *config = shared->config;
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	struct record record;
	struct expected expected;
	int result = 1;

	if (local_read_sums_files(config, file, &files, err) < 0 ||
	    expected_from(config, &files, basename(file->path), &expected, err) < 0)
		return -1;
	/* New sums or keys are no reason to read an unchanged image again. */
	if (local_is_known(config, state, &record) &&
	    expected_accepts(&expected, record_file_digest(&record)))
		result = cache_recover(config, record.image, digest_file, shared->observer, ret,
				       err);
	if (result == 1)
		result = copy_in(file, state, &expected, shared, subject, &record, ret, err);
	if (result != 0)
		return result;

	TEXT_COPY(record.image, cache_name_of(ret));
	TEXT_COPY(record.source, file->from_user ? "" : file->path);
	TEXT_COPY(record.version, state->version);
	TEXT_COPY(record.sums, state->sums);
	TEXT_COPY(record.signer, expected.signer);
	record_write(config, &record);
	TEXT_COPY(ret->signer, expected.signer);
	TEXT_COPY(ret->file_sha256, record_file_digest(&record));
	return FOUND;
}
