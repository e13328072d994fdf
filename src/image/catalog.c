/* SPDX-License-Identifier: Apache-2.0 */
/* Each function here starts a job. The work itself is in fetch/. */
#include "image/job.h"

#include <string.h>

void catalog_entries_done(struct catalog_entries *entries)
{
	EACH (entry, *entries)
		free(entry->source);
	free(entries->items);
	*entries = (struct catalog_entries){ 0 };
}

static int by_ip_and_rank(const void *a, const void *b)
{
	const struct catalog_entry *left = a, *right = b;
	int order = strcmp(left->ip, right->ip);

	return order ? order : (left->rank > right->rank) - (left->rank < right->rank);
}

/* Whether one of the first `count` sorted entries is for the same file as `entry`. */
static bool is_repeated(const struct catalog_entry *items, size_t count,
			const struct catalog_entry *entry)
{
	while (count > 0 && strcmp(items[--count].ip, entry->ip) == 0)
		if (strcmp(items[count].source, entry->source) == 0 &&
		    (strchr(entry->source, '/') || strcmp(items[count].type, entry->type) == 0))
			return true;
	return false;
}

/* A server's file comes twice if its sums list it and it was also downloaded. */
static void sort_and_merge(struct catalog_entries *entries)
{
	size_t kept = 0;

	if (entries->count)
		qsort(entries->items, entries->count, sizeof(*entries->items), by_ip_and_rank);
	for (size_t i = 0; i < entries->count; i++) {
		if (is_repeated(entries->items, kept, &entries->items[i]))
			free(entries->items[i].source);
		else
			entries->items[kept++] = entries->items[i];
	}
	entries->count = kept;
}

/* Each repository gets its own job, so that one that hangs does not hide the others. */
int catalog_list(const struct catalog *catalog, struct catalog_entries *ret, struct error *err)
{
	struct job job = { JOB_LIST, *catalog, .entries = ret };

	/* Without a repository, it lists what plugins have downloaded. */
	if (job_run(&job, NULL, err) < 0)
		return -1;
	EACH (repository, catalog->config->ip_repository) {
		job.repository = *repository;
		if (job_run(&job, NULL, err) == 0)
			continue;
		if (err->code != FPGALEASE_IO && err->code != FPGALEASE_BAD_IMAGE)
			return -1;
		observer_log(catalog->observer, LOG_WARNING, "the list is incomplete: %s",
			     err->message);
	}
	sort_and_merge(ret);
	return 0;
}

int catalog_add(const struct catalog *catalog, const struct addition *addition, struct added *ret,
		struct error *err)
{
	struct job job = { JOB_ADD,
			   *catalog,
			   .ip = addition->ip,
			   .file = addition->file,
			   .for_type = addition->for_type,
			   .force = addition->force };
	union job_result result;

	if (job_run(&job, &result, err) < 0)
		return -1;
	*ret = result.added;
	return 0;
}

int catalog_remove(const struct catalog *catalog, const char *ip, bool for_type,
		   struct catalog_entries *ret, struct error *err)
{
	struct job job = { JOB_REMOVE, *catalog, .ip = ip, .for_type = for_type, .entries = ret };

	return job_run(&job, NULL, err);
}

int catalog_prune(const struct catalog *catalog, bool all, struct removed *ret, struct error *err)
{
	union job_result result;

	if (job_run(&(struct job){ JOB_PRUNE, *catalog, .all = all }, &result, err) < 0)
		return -1;
	*ret = result.removed;
	return 0;
}

int catalog_hash(const struct catalog *catalog, const char *file, const char *unpacked,
		 char sha256[SHA256_HEX_SIZE], struct error *err)
{
	union job_result result;

	if (job_run(&(struct job){ JOB_HASH, *catalog, .file = file, .unpacked = unpacked },
		    &result, err) < 0)
		return -1;
	text_copy(sha256, SHA256_HEX_SIZE, result.sha256);
	return 0;
}

int catalog_check_credentials(const struct catalog *catalog, struct error *err)
{
	if (!catalog->config->ip_credentials)
		return 0;
	return job_run(&(struct job){ JOB_CHECK_CREDENTIALS, *catalog }, NULL, err);
}

int catalog_check_keys(const struct catalog *catalog, struct error *err)
{
	if (!catalog->config->ip_trusted_keys.count)
		return 0;
	return job_run(&(struct job){ JOB_CHECK_KEYS, *catalog }, NULL, err);
}

int catalog_check_repository(const struct catalog *catalog, const char *repository,
			     catalog_warning_fn *warn, void *data, struct error *err)
{
	struct job job = { JOB_CHECK_REPOSITORY, *catalog, repository, .warn = warn,
			   .warn_data = data };

	return job_run(&job, NULL, err);
}

int catalog_locate(const struct catalog *catalog, const char *repository, const char *ip,
		   struct error *err)
{
	return job_run(&(struct job){ JOB_LOCATE, *catalog, repository, ip }, NULL, err);
}
