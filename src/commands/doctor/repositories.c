/* SPDX-License-Identifier: Apache-2.0 */
/* Where images come from, and the room for them. Only sums and signatures are fetched. */
#include "commands/doctor/doctor.h"
#include "image/catalog.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#define MIB (UINT64_C(1) << 20)

int doctor_find_image(struct doctor *doctor, const struct type_config *type,
		      const struct text_list *extensions, const char *ip)
{
	const struct catalog catalog = { doctor->config, &doctor->session->observer,
					 &(struct catalog_type){ type, extensions }, 1 };
	bool unsure = false;

	EACH (repository, doctor->config->ip_repository) {
		struct error ignored;
		int found = catalog_locate(&catalog, *repository, ip, &ignored);

		if (found > 0)
			return 1;
		unsure |= found < 0;
	}
	return unsure ? -1 : 0;
}

static void warn_of_image(void *doctor, const struct error *warning)
{
	doctor_relay(doctor, LEVEL_WARNING, warning, "add it with fpgalease ip add");
}

void check_repositories(struct doctor *doctor)
{
	static const struct text_list no_extensions;
	const struct config *config = doctor->config;
	const struct vendor *vendor = doctor->session->vendor;
	struct catalog_type types[CONFIG_MAX_TYPES];
	const struct catalog catalog = { config, &doctor->session->observer, types,
					 config->type_count };
	struct error err;

	for (size_t i = 0; i < config->type_count; i++) {
		const struct plugin_info *plugin =
			vendor ? vendor_plugin(vendor, &config->types[i]) : NULL;

		types[i] = (struct catalog_type){ &config->types[i],
						  plugin ? &plugin->extensions : &no_extensions };
	}

	bool has_credentials = catalog_check_credentials(&catalog, &err) == 0;

	if (!has_credentials)
		doctor_relay(doctor, LEVEL_ERROR, &err, "correct ip_credentials");
	if (catalog_check_keys(&catalog, &err) < 0) {
		doctor_relay(doctor, LEVEL_ERROR, &err, "correct ip_trusted_keys");
		return;
	}
	if (!config->ip_repository.count && config->type_count) {
		doctor_say(doctor, LEVEL_WARNING, "there is no repository to load an IP from");
		doctor_advise(doctor, "set ip_repository in [fpga] to a directory of images");
	}
	EACH (repository, config->ip_repository) {
		if (**repository != '/' && !has_credentials)
			continue;
		if (catalog_check_repository(&catalog, *repository, warn_of_image, doctor, &err) <
		    0)
			doctor_relay(doctor, LEVEL_ERROR, &err, "check ip_repository");
		else
			doctor_say(doctor, LEVEL_OK, "%s can be read", *repository);
		if (**repository != '/' && !config->cache_ttl_ms)
			doctor_say(doctor, LEVEL_OK,
				   "%s is asked at every request (cache_ttl = 0); while it is "
				   "down, a cached "
				   "image serves for a day, or for ever if the request pins its "
				   "digest",
				   *repository);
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
