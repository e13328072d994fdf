/* SPDX-License-Identifier: Apache-2.0 */
/* ip prune. */
#include "image/fetch/jobs.h"

#include "image/cache/file_version.h"

#include <string.h>

struct kept {
	const struct config *config;
	struct text_list images;
};

static bool is_unchanged(const struct record *record)
{
	char version[FILE_VERSION_SIZE];
	struct stat st;

	if (stat(record->source, &st) < 0)
		return false;
	file_version_of(&st, version);
	return strcmp(version, record->version) == 0;
}

static bool is_current(const struct config *config, const struct record *record)
{
	if (*record->type && !config_find_type(config, record->type))
		return false;
	if (strcmp(record->source, PLUGIN_SOURCE) == 0)
		return true;
	for (size_t i = 0; i < config->ip_repository.count; i++)
		if (record_path_in(record, config->ip_repository.items[i]))
			return !repository_is_directory(record->source) || is_unchanged(record);
	return false;
}

static int keep_if_current(void *data, const struct record *record, struct error *err)
{
	struct kept *kept = data;

	if (observer_cancelled(&job_observer))
		return error_cancelled(err);
	if (is_current(kept->config, record) && !text_list_add(&kept->images, record->image))
		return error_oom(err);
	return 0;
}

int prune_cache(const struct job *job, struct removed *ret, struct error *err)
{
	const struct config *config = job->catalog.config;
	struct kept kept = { .config = config };
	struct removed removed = { 0 };
	bool done = cache_prepare(config, err) == 0 &&
		    (job->all || record_each(config, keep_if_current, &kept, err) == 0) &&
		    eviction_drop_others(config, &kept.images, &job_observer, &removed, err) == 0;

	text_list_done(&kept.images);
	if (!done)
		return -1;
	eviction_trim(config, &job_observer, &removed);
	eviction_sweep(config, true, &removed);
	*ret = removed;
	return 0;
}
