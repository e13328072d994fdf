/* SPDX-License-Identifier: Apache-2.0 */
/* Going through a repository's directories, in the order in which a request searches them. */
#include "image/fetch/jobs.h"
#include "image/http/remote.h"
#include "image/search/directory.h"

int visit_repository(const struct job *job,
		     int (*each)(const struct repository_visit *visit, struct error *err),
		     struct error *err)
{
	const struct catalog *catalog = &job->catalog;
	CLEANUP(http_close_at) struct http *http = NULL;

	if (!repository_is_directory(job->repository) &&
	    http_open(catalog->config, job->repository, &http, err) < 0)
		return -1;
	for (size_t i = 0; i < catalog->type_count; i++) {
		const struct catalog_type *type = &catalog->types[i];
		char names[REMOTE_SPELLINGS][TYPE_NAME_SIZE];
		size_t count =
			http ? remote_spellings(type->type->name, names)
			     : directory_of_type(job->repository, type->type->name, names[0]);

		for (size_t j = 0; j < count; j++)
			if (each(&(struct repository_visit){ job, http, names[j], type }, err) < 0)
				return -1;
	}
	return each(&(struct repository_visit){ job, http, "" }, err);
}
