/* SPDX-License-Identifier: Apache-2.0 */
/* An installed accelerator as an image, and its copy for one slot. */
#include "base.h"

#include "common/bytes.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define HEADING "dfx-mgr accelerator "

static void text_done(char **text)
{
	free(*text);
}

/* The caller frees *ret. */
static int describe(const struct fpgalease_host *host, const struct base *base, const char *name,
		    char **ret)
{
	SCOPED(listing_done) struct listing files = { 0 };
	char dir[PATH_MAX];
	struct stat st;
	size_t size;

	if (!*name || *name == '.' || strchr(name, '/') || string_after(name, OWN_PACKAGE) ||
	    !STRING_FORMAT(dir, "%s/%s", base->dir, name))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (listing_read(&files, dir, "*_slot*/*") < 0)
		return failed(host, "cannot list %s: %m; check that directory", dir);
	if (!files.count)
		return FPGALEASE_PLUGIN_UNSUPPORTED;

	FILE *out = open_memstream(ret, &size);

	if (!out)
		return out_of_memory(host);
	fprintf(out, HEADING "%s\n", name);
	for (size_t i = 0; i < files.count; i++)
		if (stat(files.paths[i], &st) == 0)
			fprintf(out, "%s %lld %lld.%09ld\n", files.paths[i] + strlen(dir) + 1,
				(long long)st.st_size, (long long)st.st_ctim.tv_sec,
				st.st_ctim.tv_nsec);
	return fclose(out) == 0 && *ret ? FPGALEASE_PLUGIN_OK : out_of_memory(host);
}

static int write_file(const struct fpgalease_host *host, const char *path, const void *data,
		      size_t size)
{
	FILE *file = fopen(path, "we");
	bool written = file && (!size || fwrite(data, size, 1, file) == 1);

	if ((file && fclose(file) != 0) || !written)
		return failed(host, "cannot write %s: %m; check that disk", path);
	return FPGALEASE_PLUGIN_OK;
}

int package_describe(const struct fpgalease_host *host, const struct base *base, const char *name,
		     const char *path)
{
	SCOPED(text_done) char *text = NULL;
	int status = describe(host, base, name, &text);

	return status || !text ? status : write_file(host, path, text, strlen(text));
}

int package_find(const struct fpgalease_host *host, const struct base *base,
		 const struct fpgalease_image *image, const char *slot, char ret[PATH_MAX])
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	SCOPED(text_done) char *text = NULL;
	int status = bytes_map(host, image->path, &file) ?: describe(host, base, image->ip, &text);

	if (status && status != FPGALEASE_PLUGIN_UNSUPPORTED)
		return status;
	if (!text || file.size != strlen(text) || !bytes_match(file, 0, text, file.size))
		return bad_image(host,
				 "%s is not an accelerator as it is now installed in %s; ask for "
				 "one of those",
				 image->ip, base->dir);
	if (!string_format(ret, PATH_MAX, "%s/%s/%s_slot%s", base->dir, image->ip, image->ip,
			   slot) ||
	    access(ret, F_OK) < 0)
		return bad_image(host, "%s has no image for slot %s; build one", image->ip, slot);
	return base_check_devices(host, ret);
}

static int copy_file(const struct fpgalease_host *host, const char *from, const char *dir)
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	char path[PATH_MAX];

	/* An overlay can take over the kernel. */
	if (!host->trusted(host, from))
		return FPGALEASE_PLUGIN_FAILED;
	if (!STRING_FORMAT(path, "%s/%s", dir, path_name(from)))
		return failed(host, "cannot copy %s: %m", from);
	return bytes_map(host, from, &file) ?: write_file(host, path, file.data, file.size);
}

static bool make_directory(const char *path)
{
	return mkdir(path, 0755) == 0 || errno == EEXIST;
}

/* The directories stay from one load to the next, since the daemon takes a while to notice new
 * ones. */
int package_stage(const struct fpgalease_host *host, const struct base *base, const char *dir,
		  const char *slot)
{
	SCOPED(listing_done) struct listing old = { 0 }, files = { 0 };
	char package[PATH_MAX], own[PATH_MAX];
	int status = FPGALEASE_PLUGIN_OK;

	if (!host->trusted(host, base->dir))
		return FPGALEASE_PLUGIN_FAILED;
	if (!STRING_FORMAT(package, "%s/" OWN_PACKAGE "%s", base->dir, slot) ||
	    !STRING_FORMAT(own, "%s/" OWN_PACKAGE "%s_slot%s", package, slot, slot) ||
	    !make_directory(package) || !make_directory(own) || listing_read(&old, own, "*") < 0 ||
	    listing_read(&files, dir, "*") < 0)
		return failed(host, "cannot copy %s to %s: %m; check that it is writable", dir,
			      package);
	for (size_t i = 0; i < old.count; i++)
		if (unlink(old.paths[i]) < 0)
			return failed(host, "cannot remove %s: %m", old.paths[i]);
	for (size_t i = 0; !status && i < files.count; i++)
		status = copy_file(host, files.paths[i], own);
	return status;
}
