/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The kernel reads images only from its firmware directory. An overlay that names one makes it
 * close the bridges, load the image and add the design's devices; Xilinx's kernels also load a
 * name that is written to the manager's `firmware`.
 */
#include "manager.h"
#include "overlay.h"

#include "common/memo.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define OVERLAYS "kernel/config/device-tree/overlays"
#define DEVICE_TREE "/firmware/devicetree/base"

/* A board's files have fixed names, so that whatever a killed call left is simply replaced. */
struct stage {
	const struct fpgalease_host *host;
	const struct soc *soc;
	const struct manager *manager;
	char name[NAME_MAX - 8];              /* of the overlay in configfs, and of the memo */
	char image[NAME_MAX], tree[NAME_MAX]; /* in the firmware directory */
	char applied[PATH_MAX];
};

static struct stage stage_of(const struct fpgalease_host *host, const struct soc *soc,
			     const struct manager *manager)
{
	struct stage stage = { host, soc, manager };

	STRING_FORMAT(stage.name, "fpgalease-%s", manager->id);
	STRING_FORMAT(stage.image, "%s.bin", stage.name);
	STRING_FORMAT(stage.tree, "%s.dtbo", stage.name);
	STRING_FORMAT(stage.applied, "%s/" OVERLAYS "/%s", soc->roots.sysfs, stage.name);
	return stage;
}

static bool unstage(const struct stage *stage, const char *name)
{
	char path[PATH_MAX];

	return STRING_FORMAT(path, "%s/%s", stage->soc->firmware_dir, name) &&
	       (unlink(path) == 0 || errno == ENOENT);
}

static int put_file(const struct stage *stage, const char *name, const struct bitstream *content,
		    bool swapped)
{
	const struct fpgalease_host *host = stage->host;
	const char *dir = stage->soc->firmware_dir;
	char path[PATH_MAX];

	if (mkdir(dir, 0755) == 0 || errno == EEXIST) {
		if (!host->trusted(host, dir))
			return failed(host,
				      "others than root can replace %s; correct its owner and mode",
				      dir);
		int fd = STRING_FORMAT(path, "%s/%s", dir, name) && unstage(stage, name)
				 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				 : -1;
		if (fd >= 0 && bitstream_write(content, fd, swapped) < 0)
			scoped_close(&fd);
		else if (fd >= 0 && close(fd) == 0)
			return FPGALEASE_PLUGIN_OK;
	}
	return failed(host,
		      "cannot write %s in %s: %m; make room, or set firmware_dir to another "
		      "directory that the kernel searches",
		      name, dir);
}

/* The site's overlay for this IP, else its default one, else none. */
static int read_overlay(const struct stage *stage, const char *ip, struct overlay *ret)
{
	const struct fpgalease_host *host = stage->host;
	const char *dir = stage->soc->overlay_dir, *names[] = { ip, "default" };
	char path[PATH_MAX];

	if (dir && access(dir, X_OK) < 0)
		return failed(host, "cannot search %s: %m; correct overlay_dir", dir);
	for (size_t i = 0; dir && i < LENGTH(names); i++) {
		SCOPED(bytes_unmap) struct bytes file = { 0 };

		if (!names[i] || strchr(names[i], '/') ||
		    !STRING_FORMAT(path, "%s/%s.dtbo", dir, names[i]) || access(path, F_OK) < 0)
			continue;
		if (!host->trusted(host, path))
			return failed(
				host,
				"others than root can replace %s, and an overlay can take over "
				"the kernel; correct the owners and modes on that path",
				path);
		if (bytes_map(host, path, &file))
			return FPGALEASE_PLUGIN_FAILED;
		const char *wrong = overlay_adopt(file, stage->image, ret);
		return wrong ? bad_image(host, "cannot use %s: %s; build it again with dtc -@",
					 path, wrong)
			     : FPGALEASE_PLUGIN_OK;
	}
	return FPGALEASE_PLUGIN_OK;
}

/* Chooses the overlay, if one is needed, before anything is touched. */
static int plan(const struct stage *stage, const char *ip, struct overlay *ret)
{
	const struct fpgalease_host *host = stage->host;
	bool direct = sysfs_has(stage->manager->dir, "firmware");
	char region[PATH_MAX];
	int status = read_overlay(stage, ip, ret);

	if (status || (direct && !ret->tree))
		return status;
	if (!sysfs_has(stage->soc->roots.sysfs, OVERLAYS))
		return failed(host,
			      "cannot apply an overlay: there is no %s/" OVERLAYS
			      "; mount configfs, on a kernel with CONFIG_OF_CONFIGFS",
			      stage->soc->roots.sysfs);
	if (direct || ret->programs)
		return FPGALEASE_PLUGIN_OK;
	if (ret->tree)
		return bad_image(host,
				 "the overlay names no image, and this kernel has no other way to "
				 "load one; give its region any firmware-name");

	const char *path = manager_region(stage->soc, stage->manager, region)
				   ? strstr(region, DEVICE_TREE)
				   : NULL;
	const char *wrong = path ? overlay_make(path + strlen(DEVICE_TREE), stage->image, ret)
				 : "the device tree has no fpga-region for it";
	return wrong ? failed(host, "cannot make an overlay for %s: %s; supply one in overlay_dir",
			      stage->manager->id, wrong)
		     : FPGALEASE_PLUGIN_OK;
}

/*
 * The old overlay is removed before a load, because a driver that touches a device of a vanished
 * design hangs the bus.
 */
static int remove_overlay(const struct stage *stage)
{
	if (rmdir(stage->applied) < 0 && errno != ENOENT)
		return failed(stage->host, "cannot remove the overlay %s: %m; see dmesg",
			      stage->applied);
	return FPGALEASE_PLUGIN_OK;
}

static int check_region_free(const struct stage *stage)
{
	char region[PATH_MAX], image[NAME_MAX], other[PATH_MAX];

	if (manager_region(stage->soc, stage->manager, region) &&
	    sysfs_read(region, "firmware-name", image, sizeof(image)) == 0 &&
	    sysfs_find(other, stage->soc->roots.sysfs, OVERLAYS "/*"))
		return failed(stage->host,
			      "another program's overlay holds %s with the image %s; remove it (on "
			      "Kria: xmutil unloadapp)",
			      stage->manager->id, image);
	return FPGALEASE_PLUGIN_OK;
}

static int load_failed(const struct stage *stage, const char *reason)
{
	const struct manager *manager = stage->manager;
	char state[64], detail[256];

	sysfs_read(manager->dir, "state", state, sizeof(state));
	sysfs_read(manager->dir, "status", detail, sizeof(detail));
	return failed(stage->host, "cannot load %s: %s (its state is \"%s\"%s%s); see dmesg",
		      manager->id, reason, state, *detail ? ", " : "", detail);
}

static int apply_overlay(const struct stage *stage)
{
	char status[32], path[NAME_MAX];

	if (mkdir(stage->applied, 0755) < 0)
		return failed(stage->host, "cannot make %s: %m; check that configfs is writable",
			      stage->applied);
	/* Some kernels accept the write whatever becomes of the overlay, and only clear the path.
	 */
	if (sysfs_write(stage->applied, "path", stage->tree) == 0 &&
	    sysfs_read(stage->applied, "status", status, sizeof(status)) == 0 &&
	    sysfs_read(stage->applied, "path", path, sizeof(path)) == 0 && *path &&
	    strcmp(status, "applied") == 0)
		return FPGALEASE_PLUGIN_OK;
	rmdir(stage->applied);
	return load_failed(stage, "the kernel refused the overlay");
}

/* A route is its steps in order: 'f' writes to `firmware`, and 'o' applies the overlay. */
static int follow(const struct stage *stage, const char *route)
{
	const char *dir = stage->manager->dir;
	char state[64];
	int status = remove_overlay(stage);

	if (!status)
		status = check_region_free(stage);
	if (status)
		return status;
	/*
	 * Reset `flags` where the kernel has it: it overrides the overlay, and may still say
	 * "partial" from another program's load.
	 */
	if (sysfs_write(dir, "flags", "0") < 0 && sysfs_has(dir, "flags"))
		return load_failed(stage, strerror(errno));
	if (strchr(route, 'f') && sysfs_write(dir, "firmware", stage->image) < 0)
		return load_failed(stage, strerror(errno));
	if (strchr(route, 'o'))
		status = apply_overlay(stage);
	if (!status &&
	    (sysfs_read(dir, "state", state, sizeof(state)) < 0 || strcmp(state, "operating") != 0))
		return load_failed(stage, "the FPGA did not start");
	return status;
}

int manager_load(const struct fpgalease_host *host, const struct soc *soc,
		 const struct manager *manager, const struct bitstream *image, const char *ip)
{
	const struct stage stage = stage_of(host, soc, manager);
	SCOPED(overlay_done) struct overlay overlay = { 0 };
	int status = plan(&stage, ip, &overlay);
	const struct bitstream tree = { .payload = { overlay.tree, overlay.size } };
	const char *route = !overlay.tree ? "f" : overlay.programs ? "o" : "fo";

	/* The memo says that the staged files are whole and were loaded. */
	if (!status)
		status = memo_remove(host, stage.name);
	if (!status)
		status = put_file(&stage, stage.image, image, manager->fabric != FABRIC_CYCLONE_V);
	if (!status && overlay.tree)
		status = put_file(&stage, stage.tree, &tree, false);
	if (!status)
		status = follow(&stage, route);
	return status ? status : memo_write(host, stage.name, route);
}

int manager_reload(const struct fpgalease_host *host, const struct soc *soc,
		   const struct manager *manager)
{
	const struct stage stage = stage_of(host, soc, manager);
	char route[8];

	if (!memo_read(host, stage.name, route, sizeof(route)) ||
	    !sysfs_has(soc->firmware_dir, stage.image))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	return follow(&stage, route);
}
