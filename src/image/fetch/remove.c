/* SPDX-License-Identifier: Apache-2.0 */
/* ip rm. */
#include "image/fetch/jobs.h"
#include "image/fetch/repository_writer.h"
#include "image/search/directory.h"
#include "image/search/local.h"
#include "image/search/other_sums.h"
#include "util/file.h"

/* The job's IP in one directory. */
struct removal {
	const struct job *job;
	char directory[PATH_MAX];
	struct text_list names; /* of its files, and of those that only the sums still list */
	bool listed;
};

static void removal_done(struct removal *removal)
{
	text_list_done(&removal->names);
}

static int read_sums(const struct removal *removal, struct sums_files *files, struct sums *ret,
		     struct error *err)
{
	TEXT_FORMAT(files->where, "%s/" SUMS_NAME, removal->directory);
	if (local_read_beside(&(struct local_file){ .path = files->where }, SUMS_NAME,
			      SUMS_MAX_BYTES, &files->sums, err) < 0)
		return -1;
	*ret = (struct sums){ files->where, files->sums.data ? files->sums.data : "",
			      files->sums.size };
	return 0;
}

/* Whether a request for the IP, by one of the job's types, would look for this file. */
static bool is_name_of_ip(const struct job *job, const char *file)
{
	struct file_name name;

	for (size_t i = 0; text_starts_with(file, job->ip) && i < job->catalog.type_count; i++)
		for (size_t j = 0;
		     file_name_at(job->ip, job->catalog.types[i].extensions, j, &name); j++)
			if (text_equal(name.text, file))
				return true;
	return false;
}

static int note_name(struct removal *removal, const char *name, struct error *err)
{
	if (!is_name_of_ip(removal->job, name) || text_list_has(&removal->names, name))
		return 0;
	return text_list_add(&removal->names, name) ? 0 : error_oom(err);
}

static int note_listed(void *removal, const char *name, bool exact, UNUSED const char *sha256,
		       struct error *err)
{
	return exact ? note_name(removal, name, err) : 0;
}

static int find_names(struct removal *removal, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = opendir(removal->directory);
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	struct sums sums;

	if (!dir && errno == ENOENT)
		return 0;
	if (!dir)
		return error_raise(err, REASON_REPOSITORY, "check ip_repository",
				   "cannot list %s: %m", removal->directory);
	if (read_sums(removal, &files, &sums, err) < 0 ||
	    sums_each(&sums, note_listed, removal, err) < 0)
		return -1;
	removal->listed = removal->names.count > 0;
	for (struct dirent *file; (file = readdir(dir));)
		if (note_name(removal, file->d_name, err) < 0)
			return -1;
	return 0;
}

/* The file goes before its sums, so that it is never there without them. */
static int remove_file(const struct removal *removal, struct repository_writer *writer,
		       const char *name, struct error *err)
{
	static const char *const suffixes[] = { "", OWN_SUM_SUFFIXES };
	struct job_message message = { MESSAGE_ENTRY };
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	char file[PATH_MAX];
	struct sums sums;

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		TEXT_FORMAT(file, "%s%s", name, suffixes[i]);
		if (repository_writer_remove(writer, file, err) < 0)
			return -1;
	}
	if (removal->listed && (read_sums(removal, &files, &sums, err) < 0 ||
				repository_writer_put_sum(writer, &sums, name, NULL, err) < 0))
		return -1;
	TEXT_FORMAT(message.listed.source, "%s/%s", removal->directory, name);
	job_tell(&message);
	return 0;
}

/* Gives FOUND, ABSENT or -1. */
static int remove_from(const struct job *job, const char *repository, struct error *err)
{
	CLEANUP(repository_writer_close) struct repository_writer writer = REPOSITORY_WRITER_CLOSED;
	CLEANUP(removal_done) struct removal removal = { job };
	char type[TYPE_NAME_SIZE] = "";

	if (directory_check_present(job->catalog.config, repository, err) < 0)
		return -1;
	if (job->for_type && !directory_of_type(repository, job->catalog.types[0].type->name, type))
		return ABSENT;
	TEXT_FORMAT(removal.directory, "%s%s%s", repository, *type ? "/" : "", type);
	/* Looks before it locks, since a repository that lacks the IP may be read-only. */
	if (find_names(&removal, err) < 0)
		return -1;
	if (!removal.names.count)
		return ABSENT;
	text_list_done(&removal.names);
	if (repository_writer_open(&writer, removal.directory, job->catalog.observer, err) < 0 ||
	    find_names(&removal, err) < 0)
		return -1;
	EACH (name, removal.names)
		if (remove_file(&removal, &writer, *name, err) < 0)
			return -1;
	if (removal.listed)
		repository_writer_ask_to_sign(&writer, job->catalog.config);
	return removal.names.count ? FOUND : ABSENT;
}

/* An empty repository would be taken for one that is not mounted, and stop every search. */
static int mark_if_empty(const struct config *config, const char *repository, struct error *err)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/.keep", repository);
	if (directory_check_present(config, repository, err) == 0 ||
	    file_replace(path, "", (struct replacement){ .mode = 0644 }) == 0)
		return 0;
	return error_raise(err, REASON_FILE, "create it", "cannot create %s: %m", path);
}

/* Whether a type still finds the IP in a directory, and where. */
static bool find_other(const struct job *job, char path[PATH_MAX])
{
	const char *extension;
	struct error ignored;

	EACH (repository, job->catalog.config->ip_repository) {
		for (size_t i = 0; i < job->catalog.type_count; i++) {
			struct image_query query = job_query(job, &job->catalog.types[i]);

			if (repository_is_directory(*repository) &&
			    directory_locate(&query, *repository, path, &extension, &ignored) ==
				    FOUND)
				return true;
		}
	}
	return false;
}

int remove_image(const struct job *job, struct error *err)
{
	const struct config *config = job->catalog.config;
	char other[PATH_MAX];

	EACH (repository, config->ip_repository) {
		int result = repository_is_directory(*repository)
				     ? remove_from(job, *repository, err)
				     : ABSENT;

		if (result == ABSENT)
			continue;
		if (result < 0 || mark_if_empty(config, *repository, err) < 0)
			return -1;
		if (find_other(job, other))
			observer_log(job->catalog.observer, LOG_WARNING,
				     "%s can still be requested, since there is also %s", job->ip,
				     other);
		return 0;
	}
	if (find_other(job, other))
		return error_raise(err, REASON_NO_IMAGE,
				   job->for_type ? "leave out --type to remove that"
						 : "give its --type to remove that",
				   "nothing was removed: %s is only at %s", job->ip, other);
	return error_raise(err, REASON_NO_IMAGE,
			   "see fpgalease ip list; an image on a server must be removed there",
			   "no directory of ip_repository has %s", job->ip);
}
