/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/other_sums.h"

/* Each costs a request to a server, so these are only the usual names that say "SHA-256". */
static const char *const lists[] = { "SHA256SUMS.txt", "sha256sums", "sha256sums.txt",
				     "sha256sum.txt" };
static const char *const suffixes[] = { OWN_SUM_SUFFIXES };

enum kind {
	LIST_BESIDE,
	LIST_AT_TOP, /* of an image that is in a type's directory */
	ITS_OWN,
};

static int check_file(struct other_sums *search, enum kind kind, const char *file,
		      const char *sha256, struct error *err)
{
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	bool at_top = kind == LIST_AT_TOP;
	struct expected expected = { 0 };
	size_t entries = 1, all = 1;

	if (at_top && !*search->directory)
		return 0;

	int result = search->read(search->data, at_top ? "" : search->directory, file, &files, err);
	struct sums sums = { files.where, files.sums.data, files.sums.size,
			     at_top ? search->directory : NULL };

	if (result != 0 || !sums.bytes)
		return result;
	if (at_top &&
	    (sums_count(&sums, &entries, err) < 0 ||
	     sums_count(&(struct sums){ sums.where, sums.bytes, sums.size }, &all, err) < 0))
		return -1;
	/* sha256sum may still be writing the file, and may yet list this image. */
	if (!all)
		return error_raise(err, REASON_CHECKSUM,
				   "write it again with sha256sum, or remove it",
				   "%s holds no digest", sums.where);
	if (!entries)
		return 0;
	search->found = true;
	if ((kind == ITS_OWN ? sums_find_own : sums_find)(&sums, search->name, &expected.sum, err) <
	    0)
		return -1;
	return sha256 ? expected_check(&expected, search->name, files.where, sha256, err) : 0;
}

int other_sums_check(struct other_sums *search, const char *sha256, struct error *err)
{
	int result = check_file(search, LIST_AT_TOP, SUMS_NAME, sha256, err);
	char own[NAME_MAX + 1];

	if (search->skip_other_names)
		return result;
	for (size_t i = 0; result == 0 && i < COUNT_OF(suffixes); i++)
		if (TEXT_FORMAT(own, "%s%s", search->name, suffixes[i]))
			result = check_file(search, ITS_OWN, own, sha256, err);
	for (size_t i = 0; result == 0 && i < 2 * COUNT_OF(lists); i++)
		result = check_file(search, i % 2 ? LIST_AT_TOP : LIST_BESIDE, lists[i / 2], sha256,
				    err);
	return result;
}
