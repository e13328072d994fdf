/* SPDX-License-Identifier: Apache-2.0 */
/* The input is a record of the cache, as it stands and then with the ending that it should have. */
#include "image/cache/record.h"
#include "support/fuzz_files.h"
#include "util/file.h"

#include <assert.h>
#include <string.h>

#define SAME(field) text_equal(a->field, b->field)

static bool same(const struct record *a, const struct record *b)
{
	return SAME(key) && SAME(image) && SAME(source) && SAME(ip) && SAME(type) &&
	       SAME(version) && SAME(modified) && SAME(sums) && SAME(signer) && SAME(checked) &&
	       SAME(failure) && SAME(size) && SAME(redirect) && SAME(young) && SAME(answered);
}

static bool read_bytes(const struct config *config, const void *data, size_t size,
		       struct record *ret)
{
	fuzz_write("cache/v1/records/input", data, size);
	return record_read_file(config, "input", ret);
}

/* What is written is read back, and absent once it is cut short. */
static void try_record(const struct config *config, const struct record *record, size_t cut)
{
	char name[RECORD_FILE_SIZE], path[PATH_MAX], text[2 * sizeof(*record)];
	struct record again;

	record_write(config, record);
	if (!record_read(config, record->key, &again) || !same(record, &again))
		abort();
	record_file_name(record->key, name);
	cache_path(config, "records", name, path);

	ssize_t size = file_read_small(path, text, sizeof(text));

	/* The last byte is a line break that says nothing. */
	if (size < 2 || read_bytes(config, text, cut % (size - 1), &again))
		abort();
	record_remove(config, record->key);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct config config = { .state_dir = (char *)fuzz_directory() };
	AUTO_FREE char *body = strndup((const char *)data, size);
	AUTO_FREE char *whole = NULL;
	char hash[RECORD_FILE_SIZE];
	struct record record;

	read_bytes(&config, data, size, &record);
	record_file_name(body, hash);
	if (asprintf(&whole, "%send %s\n", body, hash) < 0)
		abort();
	if (!read_bytes(&config, whole, strlen(whole), &record) || !*record.key)
		return 0;

	const char *rest = record_path_in(&record, "/srv/ip");

	assert(!rest || (*rest != '/' && text_starts_with(record.source, "/srv/ip/")));
	assert(!timestamp_is_since(record.checked, INT64_MAX / 2) &&
	       !timestamp_is_within(record.checked, 0));
	try_record(&config, &record, text_hash(body));
	return 0;
}
