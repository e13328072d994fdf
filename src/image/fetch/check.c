/* SPDX-License-Identifier: Apache-2.0 */
/* What doctor and ip inspect ask about images. None of it changes a repository. */
#include "image/fetch/jobs.h"
#include "image/http/credentials.h"
#include "image/http/registry.h"
#include "image/http/remote.h"
#include "image/search/content.h"
#include "image/search/directory.h"
#include "image/search/local.h"
#include "image/verify/digest.h"
#include "image/verify/gzip.h"
#include "image/verify/signature.h"

#include <fcntl.h>
#include <string.h>

int hash_image(const struct job *job, char sha256[SHA256_HEX_SIZE], struct error *err)
{
	const struct catalog *catalog = &job->catalog;
	const char *path = job->file, *dot = strrchr(job->unpacked ? job->unpacked : path, '.');
	struct stat st;
	AUTO_CLOSE int fd = open_regular(path, &st);

	if (fd < 0)
		return local_unreadable(&(struct local_file){ 0 }, path, err);
	if (st.st_size == 0)
		return error_raise(err, REASON_NOT_AN_IMAGE, "give a bitstream", "%s is empty",
				   path);
	if (job->unpacked) {
		AUTO_CLOSE int packed = take_fd(&fd);
		struct gzip_file file = { catalog->config, catalog->observer, path, packed };

		fd = open(job->unpacked, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd < 0)
			return error_raise(err, REASON_FILE, NULL, "cannot create %s: %m",
					   job->unpacked);
		if (gzip_unpack_to(&file, fd, err) < 0)
			return -1;
	}
	if (content_check(fd, path, dot ? dot + 1 : "", false, err) < 0)
		return -1;
	return digest_file(fd, path, catalog->observer, sha256, err);
}

int locate_image(const struct job *job, struct error *err)
{
	struct image_query query = job_query(job, job->catalog.types);
	struct search search = { job->catalog.config, &query, job->catalog.observer };
	const char *extension;
	char path[PATH_MAX];
	int result = repository_is_directory(job->repository)
			     ? directory_locate(&query, job->repository, path, &extension, err)
			     : remote_locate(&search, job->repository, path, err);

	return result == FOUND || result == ABSENT ? result == FOUND : -1;
}

int check_credentials(const struct config *config, struct error *err)
{
	CLEANUP(credentials_done) struct credentials credentials = { 0 };

	return credentials_load(config, &credentials, err);
}

/* Verifying a false signature reads every key, and fails for another reason if one is unusable. */
int check_keys(const struct config *config, struct error *err)
{
	char nothing[] = "-", signer[SIGNER_SIZE];
	const struct blob blob = { nothing, 1 };

	if (signature_verify(config, &blob, &blob, "", signer, err) == 0)
		return 0;
	return err->reason == REASON_SIGNATURE ? 0 : -1;
}

static int check_sums(const struct config *config, const struct sums_files *files,
		      struct error *err)
{
	const struct blob *sums = &files->sums;
	char signer[SIGNER_SIZE];
	size_t lines = 0;

	if (!sums->data)
		return 0;
	if (config->ip_trusted_keys.count && !files->signature.data)
		return error_raise(err, REASON_SIGNATURE, REMEDY("sign it as %s.sig", files->where),
				   "%s has no signature, which ip_trusted_keys demands",
				   files->where);
	if (config->ip_trusted_keys.count &&
	    signature_verify(config, sums, &files->signature, files->where, signer, err) < 0)
		return -1;
	if (sums_count(&(struct sums){ files->where, sums->data, sums->size }, &lines, err) < 0)
		return -1;
	if (sums->size && !lines)
		return error_raise(err, REASON_CHECKSUM, "write it again with sha256sum",
				   "%s holds no digest", files->where);
	return 0;
}

static int check_on_server(const struct repository_visit *visit, struct error *err)
{
	const struct catalog *catalog = &visit->job->catalog;
	struct download download = { visit->http, NULL, catalog->observer, true };
	AUTO_SUMS_FILES struct sums_files files = { 0 };

	if (remote_read_sums_files(catalog->config, download, visit->job->repository,
				   visit->directory, &files, err) != FOUND)
		return -1;
	return check_sums(catalog->config, &files, err);
}

/* NULL unless some type takes the file for an image. */
static const char *image_extension(const struct catalog *catalog, const char *name)
{
	const char *extension = NULL;

	for (size_t i = 0; !extension && *name != '.' && i < catalog->type_count; i++)
		extension = extension_among(name, catalog->types[i].extensions);
	return extension;
}

/* No image is hashed here, so sums are compared only with a digest that the cache knows. */
static int check_image(const struct job *job, const char *directory, const char *name,
		       struct error *err)
{
	char path[PATH_MAX], known[SHA256_HEX_SIZE] = "";
	struct record record;
	struct stat st;

	TEXT_FORMAT(path, "%s/%s", directory, name);

	AUTO_CLOSE int fd = open_regular(path, &st);

	if (fd < 0)
		return 0;
	if (content_check(fd, path, image_extension(&job->catalog, name), false, err) < 0)
		return -1;
	if (local_known_record(job->catalog.config, path, &st, &record))
		TEXT_COPY(known, record_file_digest(&record));
	return directory_check_other_sums(job->repository, path, *known ? known : NULL, err);
}

static int check_directory(const struct repository_visit *visit, struct error *err)
{
	const struct job *job = visit->job;
	const struct config *config = job->catalog.config;
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	char directory[PATH_MAX], sums[PATH_MAX];
	struct expected expected;

	TEXT_FORMAT(directory, "%s%s%s", job->repository, visit->owner ? "/" : "",
		    visit->directory);
	TEXT_FORMAT(sums, "%s/" SUMS_NAME, directory);

	AUTO_CLOSEDIR DIR *dir = opendir(directory);

	if (!dir)
		return error_raise(err, REASON_REPOSITORY,
				   "make or mount it, or correct ip_repository",
				   "cannot list %s: %m", directory);
	if (local_read_sums_files(config, &(struct local_file){ .path = sums }, &files, err) < 0 ||
	    check_sums(config, &files, err) < 0)
		return -1;
	for (struct dirent *file; (file = readdir(dir));) {
		if (observer_cancelled(job->catalog.observer))
			return error_cancelled(err);
		if (!image_extension(&job->catalog, file->d_name))
			continue;

		bool listed = expected_from(config, &files, file->d_name, &expected, err) == 0;

		/* If the sums are missing no image here can be loaded; otherwise only this one. */
		if (!listed && !files.sums.data)
			return -1;
		if (listed && check_image(job, directory, file->d_name, err) == 0)
			continue;
		job_tell(&(struct job_message){ MESSAGE_WARNING, .warning = *err });
		break;
	}
	return 0;
}

static int check_registry(const struct job *job, struct error *err)
{
	const struct catalog *catalog = &job->catalog;
	CLEANUP(registry_close) struct registry registry = { 0 };
	CLEANUP(text_list_done) struct text_list tags = { 0 };

	if (registry_check_unsigned(catalog->config, job->repository, err) < 0 ||
	    registry_open(catalog->config, job->repository, catalog->observer, &registry, err) < 0)
		return -1;
	return registry_list_tags(&registry, &tags, err);
}

int check_repository(const struct job *job, struct error *err)
{
	if (repository_is_registry(job->repository))
		return check_registry(job, err);
	if (!repository_is_directory(job->repository))
		return visit_repository(job, check_on_server, err);
	if (directory_check_present(job->catalog.config, job->repository, err) < 0)
		return -1;
	return visit_repository(job, check_directory, err);
}
