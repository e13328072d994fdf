/* SPDX-License-Identifier: Apache-2.0 */
/* The slots of a base design, and the device nodes that its JSON files name. */
#include "base.h"

#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <json-c/json.h>
#include <string.h>

#define MAX_SLOTS 10 /* dfx-mgr's own limit */

static void json_done(json_object **object)
{
	json_object_put(*object);
}

static json_object *read_json(const char *dir, const char *name)
{
	char path[PATH_MAX];

	return STRING_FORMAT(path, "%s/%s", dir, name) ? json_object_from_file(path) : NULL;
}

static const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

static size_t count_devices(json_object *accelerator)
{
	json_object *devices = json_object_object_get(accelerator, "accel_devices");

	return json_object_is_type(devices, json_type_array) ? json_object_array_length(devices)
							     : 0;
}

/* A platform device has a node only while the overlay that makes it is applied. */
static int add_device(const struct fpgalease_host *host, const struct base *base, const char *name,
		      enum fpgalease_node_role role)
{
	char dir[PATH_MAX];

	if (*name && (!STRING_FORMAT(dir, "%s/bus/platform/devices/%s", base->roots.sysfs, name) ||
		      node_add_matching(host, &base->roots, dir, "uio/uio*", role) < 0))
		return failed(
			host,
			"cannot list the nodes of device %s: %m; check that sysfs is readable",
			name);
	return FPGALEASE_PLUGIN_OK;
}

static int add_accelerator(const struct fpgalease_host *host, const struct base *base,
			   const char *dir)
{
	SCOPED(json_done) json_object *accelerator = read_json(dir, "accel.json");
	json_object *devices = json_object_object_get(accelerator, "accel_devices");
	json_object *mover = json_object_object_get(accelerator, "dataMoverConfig");
	int status = FPGALEASE_PLUGIN_OK;

	for (size_t i = 0; !status && i < count_devices(accelerator); i++)
		status = add_device(host, base,
				    text_of(json_object_array_get_idx(devices, i), "dev_name"),
				    FPGALEASE_NODE_TENANT);
	return status
		       ?: add_device(host, base, text_of(mover, "dma_dev_name"),
				     FPGALEASE_NODE_TENANT);
}

/* The devices of every accelerator count, so that a slot is fenced whoever has loaded it. */
static int add_slot(const struct fpgalease_host *host, const struct base *base, json_object *shell,
		    int slot)
{
	SCOPED(listing_done) struct listing dirs = { 0 };
	char id[128], handle[16], pattern[32];

	STRING_FORMAT(id, "%s-slot%d", path_name(base->dir), slot);
	STRING_FORMAT(handle, "%d", slot);
	STRING_FORMAT(pattern, "*/*_slot%d", slot);
	host->add_board(host, id, path_name(base->dir), -1, handle);
	host->report(host, "card", path_name(base->dir));
	if (listing_read(&dirs, base->dir, pattern) < 0)
		return failed(host, "cannot list %s: %m; check that directory", base->dir);

	/* These can stop every slot. They come first, since a node keeps the role that it is given
	 * first. */
	int status =
		add_device(host, base, text_of(shell, "device_name"), FPGALEASE_NODE_MANAGEMENT)
			?: add_device(host, base, text_of(shell, "clock_device_name"),
				      FPGALEASE_NODE_MANAGEMENT);

	for (size_t i = 0; !status && i < dirs.count; i++)
		status = add_accelerator(host, base, dirs.paths[i]);
	return status;
}

int base_add_slots(const struct fpgalease_host *host, const struct base *base)
{
	SCOPED(json_done) json_object *shell = read_json(base->dir, "shell.json");
	int slots = json_object_get_int(json_object_object_get(shell, "num_pl_slots"));
	int status = FPGALEASE_PLUGIN_OK;

	if (!shell)
		return host->bad_setting(
			host, "base",
			"%s has no shell.json that can be read; name a base design's directory",
			base->dir);
	if (strcmp(text_of(shell, "shell_type"), "PL_DFX") != 0 || slots < 1 || slots > MAX_SLOTS)
		return host->bad_setting(host, "base",
					 "%s is no PL_DFX design with 1 to %d slots; for a flat "
					 "design use the plugin fpga-manager",
					 base->dir, MAX_SLOTS);
	for (int slot = 0; !status && slot < slots; slot++)
		status = add_slot(host, base, shell, slot);
	return status;
}

int base_check_devices(const struct fpgalease_host *host, const char *dir)
{
	SCOPED(json_done) json_object *accelerator = read_json(dir, "accel.json");

	if (!count_devices(accelerator))
		return bad_image(host,
				 "%s/accel.json is damaged or lists no accel_devices, so the slot "
				 "could not be fenced; list them",
				 dir);
	return FPGALEASE_PLUGIN_OK;
}
