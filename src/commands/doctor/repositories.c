/* SPDX-License-Identifier: Apache-2.0 */
/* Where images come from, and the room for them. Only sums and signatures are fetched. */
#include "commands/doctor/doctor.h"
#include "image/cache/file_version.h"
#include "image/http/address.h"
#include "image/http/credentials.h"
#include "image/http/remote.h"
#include "image/search/content.h"
#include "image/search/local.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#define MIB (UINT64_C(1) << 20)

/* A repository's top, and the directories of its types. */
struct shelves {
	char names[CONFIG_MAX_TYPES * REMOTE_SPELLINGS + 1][TYPE_NAME_SIZE];
	size_t count;
};

static void list_shelves(const char *repository, const struct type_config *types, size_t count,
			 struct shelves *ret)
{
	ret->names[0][0] = '\0';
	ret->count = 1;
	for (size_t i = 0; i < count; i++)
		ret->count += address_is_remote(repository)
				      ? remote_spellings(types[i].name, &ret->names[ret->count])
				      : directory_of_type(repository, types[i].name,
							  ret->names[ret->count]);
}

int doctor_find_image(struct doctor *doctor, const struct type_config *type,
		      const struct text_list *extensions, const char *ip)
{
	const struct image_query query = { .type = type, .extensions = extensions, .ip = ip };
	const struct search search = { doctor->config, &query, &doctor->session->observer };
	bool unsure = false;

	EACH (repository, doctor->config->ip_repository) {
		const char *extension;
		char path[PATH_MAX];
		struct error ignored;
		int result =
			address_is_remote(*repository)
				? remote_locate(&search, *repository, path, &ignored)
				: directory_locate(&query, *repository, path, &extension, &ignored);

		if (result == FOUND)
			return 1;
		unsure |= result != ABSENT;
	}
	return unsure ? -1 : 0;
}

static int check_sums_files(const struct config *config, const struct sums_files *evidence,
			    struct error *err)
{
	const struct blob *sums = &evidence->sums;
	char signer[SIGNER_SIZE];
	size_t lines = 0;

	if (!sums->data)
		return 0;
	if (config->ip_trusted_keys.count && !evidence->signature.data)
		return error_raise(
			err, REASON_SIGNATURE, REMEDY("sign it as %s.sig", evidence->where),
			"%s has no signature, which ip_trusted_keys demands", evidence->where);
	if (config->ip_trusted_keys.count &&
	    signature_verify(config, sums, &evidence->signature, evidence->where, signer, err) < 0)
		return -1;
	if (sums_count(&(struct sums){ evidence->where, sums->data, sums->size }, &lines, err) < 0)
		return -1;
	if (sums->size && !lines)
		return error_raise(err, REASON_CHECKSUM, "write it again with sha256sum",
				   "%s holds no digest", evidence->where);
	return 0;
}

static int check_remote_shelf(struct doctor *doctor, struct http *http, const char *repository,
			      const char *shelf, struct error *err)
{
	AUTO_SUMS_FILES struct sums_files evidence = { 0 };
	struct download download = { http, evidence.where, &doctor->session->observer, true };
	char signature[PATH_MAX];

	if (remote_address(repository, shelf, SUMS_NAME, evidence.where, err) < 0 ||
	    remote_address(repository, shelf, SIGNATURE_NAME, signature, err) < 0)
		return -1;

	int result = download_blob(&download, SUMS_MAX_BYTES, &evidence.sums, err);

	download.address = signature;
	if (result == FOUND && doctor->config->ip_trusted_keys.count)
		result = download_blob(&download, SIGNATURE_MAX_BYTES, &evidence.signature, err);
	if (result != FOUND && result != ABSENT)
		return -1;
	return check_sums_files(doctor->config, &evidence, err);
}

/* NULL unless some type takes the file for an image. */
static const char *image_extension(const struct doctor *doctor, const char *name)
{
	const struct vendor *vendor = doctor->session->vendor;

	for (size_t i = 0; vendor && *name != '.' && i < doctor->config->type_count; i++) {
		const struct plugin_info *plugin = vendor_plugin(vendor, &doctor->config->types[i]);

		if (plugin && extension_among(name, &plugin->extensions))
			return extension_among(name, &plugin->extensions);
	}
	return NULL;
}

/* No image is hashed here, so sums are compared only with a digest that the cache knows. */
static int check_image(const struct doctor *doctor, const char *repository, const char *directory,
		       const char *name, struct error *err)
{
	char path[PATH_MAX], known[IMAGE_NAME_SIZE];
	struct stat st;

	TEXT_FORMAT(path, "%s/%s", directory, name);

	AUTO_CLOSE int fd = open_regular(path, &st);

	if (fd < 0)
		return 0;
	if (content_check(fd, path, image_extension(doctor, name), false, err) < 0)
		return -1;
	local_known_name(doctor->config, path, &st, known);
	known[SHA256_HEX_SIZE - 1] = '\0';
	return directory_check_other_sums(doctor->config, repository, path, *known ? known : NULL,
					  err);
}

static int check_local_shelf(struct doctor *doctor, const char *repository, const char *shelf,
			     struct error *err)
{
	AUTO_SUMS_FILES struct sums_files evidence = { 0 };
	char directory[PATH_MAX], sums[PATH_MAX];
	struct expected proof;

	TEXT_FORMAT(directory, "%s%s%s", repository, *shelf ? "/" : "", shelf);
	TEXT_FORMAT(sums, "%s/" SUMS_NAME, directory);

	AUTO_CLOSEDIR DIR *dir = opendir(directory);

	if (!dir)
		return error_raise(err, REASON_REPOSITORY,
				   "make or mount it, or correct ip_repository",
				   "cannot list %s: %m", directory);
	if (local_read_sums_files(&(struct search){ .config = doctor->config },
				  &(struct local_file){ .path = sums }, &evidence, err) < 0 ||
	    check_sums_files(doctor->config, &evidence, err) < 0)
		return -1;
	for (struct dirent *file; (file = readdir(dir));) {
		if (!image_extension(doctor, file->d_name))
			continue;

		bool listed =
			expected_from(doctor->config, &evidence, file->d_name, &proof, err) == 0;

		/* Without sums no image here can be loaded; with them, only this one cannot. */
		if (!listed && !evidence.sums.data)
			return -1;
		if (listed && check_image(doctor, repository, directory, file->d_name, err) == 0)
			continue;
		doctor_relay(doctor, LEVEL_WARNING, err, "add it with fpgalease ip add");
		break;
	}
	return 0;
}

static int check_repository(struct doctor *doctor, const char *repository, struct error *err)
{
	CLEANUP(http_close_at) struct http *http = NULL;
	struct shelves shelves;

	if ((address_is_remote(repository)
		     ? http_open(doctor->config, repository, &http, err)
		     : directory_check_present(doctor->config, repository, err)) < 0)
		return -1;
	list_shelves(repository, doctor->config->types, doctor->config->type_count, &shelves);
	for (size_t i = 0; i < shelves.count; i++)
		if ((http ? check_remote_shelf(doctor, http, repository, shelves.names[i], err)
			  : check_local_shelf(doctor, repository, shelves.names[i], err)) < 0)
			return -1;
	return 0;
}

/* Every sound key is read, and turns this signature down. */
static int check_keys(const struct config *config, struct error *err)
{
	char nothing[] = "-", signer[SIGNER_SIZE];
	const struct blob blob = { nothing, 1 };

	if (!config->ip_trusted_keys.count ||
	    signature_verify(config, &blob, &blob, "", signer, err) == 0)
		return 0;
	return err->code == FPGALEASE_BAD_IMAGE ? 0 : -1;
}

void check_repositories(struct doctor *doctor)
{
	CLEANUP(credentials_done) struct credentials credentials = { 0 };
	const struct config *config = doctor->config;
	struct error err;
	bool has_credentials = credentials_load(config, &credentials, &err) == 0;

	if (!has_credentials)
		doctor_relay(doctor, LEVEL_ERROR, &err, "correct ip_credentials");
	if (check_keys(config, &err) < 0) {
		doctor_relay(doctor, LEVEL_ERROR, &err, "correct ip_trusted_keys");
		return;
	}
	if (!config->ip_repository.count && config->type_count) {
		doctor_say(doctor, LEVEL_WARNING, "there is no repository to load an IP from");
		doctor_advise(doctor, "set ip_repository in [fpga] to a directory of images");
	}
	EACH (repository, config->ip_repository) {
		if (address_is_remote(*repository) && !has_credentials)
			continue;
		if (check_repository(doctor, *repository, &err) < 0)
			doctor_relay(doctor, LEVEL_ERROR, &err, "check ip_repository");
		else
			doctor_say(doctor, LEVEL_OK, "%s can be read", *repository);
	}
}

void check_cache(struct doctor *doctor)
{
	const struct config *config = doctor->config;
	uint64_t images = 0, bytes = 0;
	char existing[PATH_MAX];
	struct statvfs disk;
	struct error err;

	TEXT_COPY(existing, config->state_dir);
	cut_to_existing(existing);
	if (image_cache_usage(config, &images, &bytes, &err) < 0) {
		doctor_relay(doctor, LEVEL_ERROR, &err, "check the disk of state_dir");
		return;
	}
	if (statvfs(existing, &disk) < 0 || disk.f_blocks == 0)
		return;

	uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;

	if (disk.f_bfree == 0 || (disk.f_files && disk.f_ffree == 0)) {
		doctor_say(doctor, LEVEL_ERROR, "the disk of %s is full", config->state_dir);
		doctor_advise(doctor, "free space there, as with fpgalease ip prune --all");
	} else if (room + bytes < config->max_image_size) {
		doctor_say(doctor, LEVEL_WARNING,
			   "the disk of %s has room for %" PRIu64 " MiB of images, which is less "
			   "than max_image_size",
			   config->state_dir, (room + bytes) / MIB);
		doctor_advise(doctor, "free space there, move state_dir, or lower max_image_size");
	} else {
		doctor_say(doctor, LEVEL_OK, "%" PRIu64 " MiB of images, and %" PRIu64 " MiB free",
			   bytes / MIB, room / MIB);
	}
}
