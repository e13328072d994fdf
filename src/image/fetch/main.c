/* SPDX-License-Identifier: Apache-2.0 */
/* fpgalease-fetch: receives one job from its parent, does it, and sends the result back. */
#include "image/fetch/jobs.h"
#include "image/http/remote.h"
#include "image/verify/copy.h"
#include "image/verify/digest.h"
#include "paths.h"

#include <sysexits.h>

const struct fetcher fetcher = { ask_server, ask_plugin, copy_file, digest_file };

static struct job job;

static int download(void *type, const char *ip, const char *path, struct error *err)
{
	return download_through_parent((struct catalog_type *)type - job.catalog.types, ip, path,
				       err);
}

static int get_image(struct image *ret, struct error *err)
{
	const struct config *config = job.catalog.config;
	struct image_query query = job_query(&job, job.catalog.types);
	struct search search = { config, &query, &job_observer, &fetcher };
	struct removed removed = { 0 };
	int result = search_run(&search, ret, err);

	if (search.fetched || (result == FOUND && ret->fetched)) {
		eviction_trim(config, &job_observer, &removed);
		eviction_sweep(config, false, &removed);
	}
	return result;
}

static int do_job(union job_result *ret, struct error *err)
{
	switch (job.kind) {
	case JOB_PEEK:
	case JOB_GET:
		return get_image(&ret->image, err);
	case JOB_ADD:
		return add_image(&job, &ret->added, err);
	case JOB_REMOVE:
		return remove_image(&job, err);
	case JOB_LIST:
		return list_images(&job, err);
	case JOB_PRUNE:
		return prune_cache(&job, &ret->removed, err);
	case JOB_HASH:
		return hash_image(&job, ret->sha256, err);
	case JOB_LOCATE:
		return locate_image(&job, err);
	case JOB_CHECK_CREDENTIALS:
		return check_credentials(job.catalog.config, err);
	case JOB_CHECK_KEYS:
		return check_keys(job.catalog.config, err);
	case JOB_CHECK_REPOSITORY:
		return check_repository(&job, err);
	}
	abort();
}

/* The only argument is the parent's version, which differs from ours during an upgrade. */
int main(int argc, char **argv)
{
	struct job_message message = { MESSAGE_DONE };

	if (argc != 2 || !text_equal(argv[1], VERSION)) {
		fputs("fpgalease-fetch is run by fpgalease " VERSION ", not by hand\n", stderr);
		return EX_USAGE;
	}
	if (!job_receive(JOB_CHANNEL_FD, download, &job))
		return EX_OSERR;
	job.catalog.observer = &job_observer;
	message.done.returned = do_job(&message.done.result, &message.done.error);
	job_finish(&job, &message);
}
