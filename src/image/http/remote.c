/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/remote.h"

#include "image/http/address.h"
#include "image/http/registry.h"
#include "image/search/file_name.h"
#include "image/search/other_sums.h"
#include "image/verify/digest.h"
#include "image/verify/signature.h"
#include "util/clock.h"

#include <ctype.h>
#include <string.h>

#define NO_OTHER_NAMES "none" /* as the sums of an address's record */

/* The search for one IP on one server. */
struct visit {
	const struct search *search;
	const char *repository, *directory;
	struct download download;
	struct sums_files files; /* of `directory` */
	struct record *answer;
	int64_t began_us; /* since boot */
};

/* One file that the IP might be. */
struct candidate {
	const char *name, *extension;
	char address[PATH_MAX];
	struct expected expected;
};

size_t remote_spellings(const char *type, char spellings[REMOTE_SPELLINGS][TYPE_NAME_SIZE])
{
	int (*const changes[])(int) = { tolower, toupper };
	size_t count = 1;

	text_copy(spellings[0], TYPE_NAME_SIZE, type);
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		text_copy(spellings[count], TYPE_NAME_SIZE, type);
		for (char *at = spellings[count]; *at; at++)
			*at = (char)changes[i]((unsigned char)*at);
		count += strcmp(spellings[count], type) != 0;
	}
	return count;
}

int remote_address(const char *repository, const char *directory, const char *name,
		   char address[PATH_MAX], struct error *err)
{
	if (text_copy(address, PATH_MAX, repository) &&
	    (!*directory || address_append(address, PATH_MAX, directory)) &&
	    address_append(address, PATH_MAX, name))
		return 0;
	return error_raise(err, REASON_SETTING, "shorten it",
			   "an address in ip_repository is too long");
}

int remote_read_sums_files(const struct config *config, struct download download,
			   const char *repository, const char *directory, struct sums_files *files,
			   struct error *err)
{
	char address[PATH_MAX];

	if (remote_address(repository, directory, SUMS_NAME, files->where, err) < 0 ||
	    remote_address(repository, directory, SIGNATURE_NAME, address, err) < 0)
		return -1;
	download.address = files->where;

	int result = download_blob(&download, SUMS_MAX_BYTES, &files->sums, err);

	download.address = address;
	if (result == FOUND && config->ip_trusted_keys.count)
		result = download_blob(&download, SIGNATURE_MAX_BYTES, &files->signature, err);
	return result == ABSENT ? FOUND : result;
}

static int read_sums_files(struct visit *visit, struct error *err)
{
	sums_files_done(&visit->files);
	return remote_read_sums_files(visit->search->config, visit->download, visit->repository,
				      visit->directory, &visit->files, err);
}

/* A new version may have been published since the sums were read. */
static int check_download(struct visit *visit, struct candidate *it, const char *sha256,
			  struct error *err)
{
	if (!expected_accepts(&it->expected, sha256) && read_sums_files(visit, err) == FOUND &&
	    visit->files.sums.data &&
	    expected_from(visit->search->config, &visit->files, it->name, &it->expected, err) < 0)
		return -1;
	return expected_check(&it->expected, it->address, SUMS_NAME, sha256, err);
}

/* The server has shown that the copy which it last gave for the IP is not what it has. */
static void forget_copy(struct visit *visit)
{
	visit->answer->image[0] = '\0';
}

static int fetch(struct visit *visit, struct candidate *it, struct download *download,
		 struct shared_fetch *shared, struct record *record, struct image *image,
		 struct error *err)
{
	AUTO_INCOMING struct incoming incoming = { 0 };
	bool has_sum = *it->expected.sum.sha256;

	/* If there are sums, they have ruled out our copy, so it cannot stand in. */
	download->impatient = download->impatient && !has_sum;
	if (incoming_begin(&incoming, shared, visit->search->query->ip, it->address, it->extension,
			   true, err) < 0)
		return -1;

	bool had_image = *record->image;
	int result =
		download_image(download, &it->expected, image->pin >= 0, record, &incoming, err);

	if (result == UNCHANGED)
		return FOUND;
	if (result != ABSENT &&
	    (has_sum || incoming.size || incoming.total || (had_image && !*record->image)))
		forget_copy(visit);
	if (result != FOUND)
		return result == DOWN && has_sum ? -1 : result;
	image_release(image);
	if (check_download(visit, it, incoming.sha256, err) < 0)
		return -1;
	return incoming_commit(&incoming, record, image, err);
}

/* Leaves `image` pinned or not, whatever it returns. */
static int refresh(struct visit *visit, struct candidate *it, struct shared_fetch *shared,
		   struct record *record, struct image *image, struct error *err)
{
	struct download download = visit->download;

	download.address = it->address;
	if (expected_accepts(&it->expected, record_file_digest(record)) &&
	    cache_recover(shared->config, record->image, digest_file, download.observer, image,
			  err) < 0)
		return -1;
	/* Another type's request has just asked for the same file. */
	if (image->pin >= 0 && timestamp_is_since(record->checked, visit->began_us))
		return FOUND;
	timestamp_now(record->checked);
	if (image->pin >= 0 && *it->expected.sum.sha256) {
		/* We have the bytes that the sums name, but the file may be gone or differ now. */
		download.impatient = true;

		int result = download_check(&download, record, err);

		if (result != FOUND)
			return result == UNCHANGED || result == DOWN ? FOUND : result;
		image_release(image);
	}
	return fetch(visit, it, &download, shared, record, image, err);
}

static int read_other_sums(const void *data, const char *directory, const char *name,
			   struct sums_files *ret, struct error *err)
{
	const struct visit *visit = data;
	struct download download = visit->download;

	if (remote_address(visit->repository, directory, name, ret->where, err) < 0)
		return -1;
	download.address = ret->where;

	int result = download_blob(&download, SUMS_MAX_BYTES, &ret->sums, err);

	return result == ABSENT ? 0 : result;
}

/* Files of sums that the server lacked are asked for again only after the next download. */
static int check_other_sums(struct visit *visit, const struct candidate *it, struct record *record,
			    const struct image *image, struct error *err)
{
	struct other_sums sums = { visit->directory, it->name, read_other_sums, visit };

	if (visit->files.sums.data)
		return FOUND;
	sums.skip_other_names = text_equal(record->sums, NO_OTHER_NAMES) &&
				strcmp(record->image, cache_name_of(image)) == 0;

	int result =
		other_sums_check(&sums, *record->gzipped ? record->gzipped : image->sha256, err);

	TEXT_COPY(record->sums, sums.found ? "" : NO_OTHER_NAMES);
	return result;
}

static int refresh_and_check(struct visit *visit, struct candidate *it, struct shared_fetch *shared,
			     struct record *record, struct image *image, struct error *err)
{
	for (;;) {
		int result = refresh(visit, it, shared, record, image, err);

		if (result != FOUND)
			return result;
		result = check_other_sums(visit, it, record, image, err);

		bool refused = result < 0 && err->code == FPGALEASE_BAD_IMAGE;

		if (result == FOUND || (!refused && !image->fetched))
			return result;
		forget_copy(visit);
		if (image->fetched)
			return -1;
		/* The sums may show a change that the server's ETag and date do not. */
		image_release(image);
		record->image[0] = '\0';
	}
}

static int take(struct visit *visit, struct candidate *it, struct image *image, struct error *err)
{
	const struct search *search = visit->search;
	char key[RECORD_KEY_SIZE];
	struct record record;
	struct shared_fetch shared;

	TEXT_FORMAT(key, REMOTE_KEY_FORMAT, it->address);
	if (shared_fetch_begin(&shared, search->config, key, search->query->ip,
			       visit->download.observer, err) < 0)
		return -1;
	record_read(search->config, key, &record);

	int result = refresh_and_check(visit, it, &shared, &record, image, err);

	if (result == FOUND) {
		TEXT_COPY(record.image, cache_name_of(image));
		record_write(search->config, &record);
		TEXT_COPY(visit->answer->source, it->address);
		TEXT_COPY(image->signer, it->expected.signer);
	} else {
		image_release(image);
	}
	shared_fetch_end(&shared, result < 0 ? err : NULL);
	return result;
}

static int consider(struct visit *visit, const struct file_name *name, struct image *image,
		    struct error *err)
{
	struct candidate it = { name->text, name->extension };
	struct download download = visit->download;
	struct error objection = { 0 };
	int result;

	if (remote_address(visit->repository, visit->directory, it.name, it.address, err) < 0)
		return -1;
	if (expected_from(visit->search->config, &visit->files, it.name, &it.expected,
			  &objection) == 0) {
		result = take(visit, &it, image, err);
	} else {
		/* The sums rule this file out, which is an error only if the server has it. */
		download.address = it.address;
		result = download_probe(&download, err);
		if (result == FOUND) {
			*err = objection;
			result = -1;
		}
	}
	if ((result == ABSENT || objection.code) && strcmp(visit->answer->source, it.address) == 0)
		forget_copy(visit);
	return result;
}

static int visit_directory(struct visit *visit, const char *directory, struct image *image,
			   struct error *err)
{
	const struct image_query *query = visit->search->query;
	struct file_name name;

	visit->directory = directory;

	int result = read_sums_files(visit, err);

	if (result != FOUND)
		return result;
	result = ABSENT;
	for (size_t i = 0; result == ABSENT && file_name_at(query->ip, query->extensions, i, &name);
	     i++)
		result = consider(visit, &name, image, err);
	return result;
}

int ask_server(const struct question *question, struct image *image, struct error *err)
{
	if (repository_is_registry(question->place))
		return ask_registry(question, image, err);

	const struct search *search = question->search;
	char spellings[REMOTE_SPELLINGS][TYPE_NAME_SIZE];
	size_t count = remote_spellings(search->query->type->name, spellings);
	CLEANUP(http_close_at) struct http *http = NULL;
	int result = ABSENT;

	if (http_open(search->config, question->place, &http, err) < 0)
		return -1;

	struct visit visit = {
		.search = search,
		.repository = question->place,
		.download = { .http = http,
			      .observer = question->shared->observer,
			      .impatient = question->has_fallback },
		.answer = question->record,
		.began_us = clock_boot_us(),
	};

	for (size_t i = 0; result == ABSENT && i <= count; i++)
		result = visit_directory(&visit, i < count ? spellings[i] : "", image, err);
	sums_files_done(&visit.files);
	return result;
}

int remote_locate(const struct search *search, const char *repository, char address[PATH_MAX],
		  struct error *err)
{
	if (repository_is_registry(repository))
		return registry_locate(search, repository, address, err);

	const struct image_query *query = search->query;
	char spellings[REMOTE_SPELLINGS + 1][TYPE_NAME_SIZE];
	struct file_name name;
	size_t count = remote_spellings(search->query->type->name, spellings);
	CLEANUP(http_close_at) struct http *http = NULL;
	int result = http_open(search->config, repository, &http, err) < 0 ? -1 : ABSENT;
	struct download download = { http, address, search->observer, true };

	spellings[count++][0] = '\0';
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0;
		     result == ABSENT && file_name_at(query->ip, query->extensions, j, &name);
		     j++) {
			if (remote_address(repository, spellings[i], name.text, address, err) < 0)
				return -1;
			result = download_probe(&download, err);
		}
	}
	return result;
}
