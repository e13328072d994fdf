/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/sdk.h"

#include "common/settings.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <string.h>

/* Where the installers put it, newest product first. Among versions, the highest wins. */
static void find_root(char ret[PATH_MAX])
{
	static const char *const places[] = {
		"intel/oneapi/compiler/latest/opt/oclfpga/bin/aocl",
		"intel/oneapi/compiler/latest/linux/lib/oclfpga/bin/aocl",
		"intelFPGA_pro/*/hld/bin/aocl",
		"intelFPGA_pro/*/aclrte-linux64/bin/aocl",
		"intelFPGA/*/hld/bin/aocl",
		"altera/*/hld/bin/aocl",
	};

	for (size_t i = 0; i < LENGTH(places) && !*ret; i++) {
		SCOPED(listing_done) struct listing found = { 0 };

		if (listing_read(&found, "/opt", places[i]) < 0 || !found.count)
			continue;
		const char *tool = found.paths[found.count - 1];
		string_format(ret, PATH_MAX, "%.*s", (int)(strlen(tool) - strlen("/bin/aocl")),
			      tool);
	}
}

int sdk_init(const struct fpgalease_host *host, struct sdk *ret)
{
	const char *root = NULL;
	int status = setting_path(host, "sdk_root", &root);

	if (!status)
		status = setting_path(host, "board_package", &ret->package);
	if (status)
		return status;
	ret->variant = host->setting(host, "variant");

	bool in_system =
		!root && (sysfs_has("/usr/local/bin", "aocl") || sysfs_has("/usr/bin", "aocl"));
	if (root)
		STRING_FORMAT(ret->root, "%s", root);
	else if (!in_system)
		find_root(ret->root);
	if (!STRING_FORMAT(ret->tool, "%s%saocl", ret->root, *ret->root ? "/bin/" : ""))
		return host->bad_setting(host, "sdk_root", "the path is too long; shorten it");
	ret->installed = in_system || *ret->root;
	host->report(host, "tool", strlen(ret->tool) <= 255 ? ret->tool : "aocl");
	return FPGALEASE_PLUGIN_OK;
}

/* Adds a directory to a search path, unless it is missing. */
static bool add_libraries(const struct fpgalease_host *host, char *list, size_t size,
			  const char *root, const char *beneath)
{
	char dir[PATH_MAX];
	size_t used = strlen(list);

	if (!root || !*root || !STRING_FORMAT(dir, "%s/%s", root, beneath) || access(dir, F_OK) < 0)
		return true;
	if (strpbrk(dir, ":;") || !host->trusted(host, dir)) {
		host->fail(
			host, FPGALEASE_PLUGIN_FAILED,
			"aocl would load libraries from %s as root, which others can change; let "
			"root alone write there, in a path without : or ;",
			dir);
		return false;
	}
	return string_format(list + used, size - used, "%s%s", list[used - 1] == '=' ? "" : ":",
			     dir);
}

int sdk_run(const struct fpgalease_host *host, const struct sdk *sdk, const char *verb,
	    const char *alias, const char *file, const char **output, const char **errors)
{
	char root[PATH_MAX + 32], old_root[PATH_MAX + 32], package[PATH_MAX + 32];
	char libraries[2 * PATH_MAX + 32] = "LD_LIBRARY_PATH=";
	const char *env[5] = { 0 };
	size_t count = 0;

	/* What the SDK's init_opencl.sh sets. */
	if (*sdk->root) {
		STRING_FORMAT(root, "INTELFPGAOCLSDKROOT=%s", sdk->root);
		STRING_FORMAT(old_root, "ALTERAOCLSDKROOT=%s", sdk->root);
		env[count++] = root;
		env[count++] = old_root;
	}
	if (sdk->package) {
		if (!host->trusted(host, sdk->package)) {
			host->fail(
				host, FPGALEASE_PLUGIN_FAILED,
				"board_package %s is missing, or others than root can change it; "
				"correct the path or its owner and mode",
				sdk->package);
			return -1;
		}
		STRING_FORMAT(package, "AOCL_BOARD_PACKAGE_ROOT=%s", sdk->package);
		env[count++] = package;
	}
	if (!add_libraries(host, libraries, sizeof(libraries), sdk->root, "host/linux64/lib") ||
	    !add_libraries(host, libraries, sizeof(libraries), sdk->package, "linux64/lib"))
		return -1;
	if (strchr(libraries, '/'))
		env[count] = libraries;
	return host->run(host, (const char *[]){ sdk->tool, verb, alias, file, NULL }, env, output,
			 errors);
}

/*
 * Reads an attribute of the first XML element of that name. Only the start of the file is searched,
 * since board packages put it there.
 */
static bool read_attribute(const char *dir, const char *file, const char *element,
			   const char *attribute, char *ret, size_t size)
{
	char text[4096];

	if (sysfs_read(dir, file, text, sizeof(text)) < 0)
		return false;

	char *start = strstr(text, element);
	if (!start)
		return false;
	*strchrnul(start, '>') = '\0';

	const char *value = strstr(start, attribute);
	if (!value)
		return false;
	value += strlen(attribute);
	return string_format(ret, size, "%.*s", (int)strcspn(value, "\""), value) && *ret;
}

int sdk_check_variant(const struct fpgalease_host *host, const struct sdk *sdk, const char *package,
		      const char *board, const char *ip, const char *variant)
{
	SCOPED(listing_done) struct listing specs = { 0 };
	char known[400] = "", name[128];

	if (sdk->variant) {
		if (strcmp(sdk->variant, variant) == 0)
			return FPGALEASE_PLUGIN_OK;
		STRING_FORMAT(known, "%s", sdk->variant);
	} else if (*package) {
		listing_read(&specs, package, "hardware/*/board_spec.xml");
	}
	for (size_t i = 0; i < specs.count; i++) {
		size_t used = strlen(known);

		*strrchr(specs.paths[i], '/') = '\0';
		if (!read_attribute(specs.paths[i], "board_spec.xml", "<board ", " name=\"", name,
				    sizeof(name)))
			STRING_FORMAT(name, "%s", path_name(specs.paths[i]));
		if (strcmp(name, variant) == 0)
			return FPGALEASE_PLUGIN_OK;
		string_format(known + used, sizeof(known) - used, "%s%s", used ? " or " : "", name);
	}
	if (!*known)
		return FPGALEASE_PLUGIN_OK;
	return bad_image(host,
			 "%s was compiled for the board variant %s, but board %s takes %s; "
			 "compile it for that",
			 ip, variant, board, known);
}

bool sdk_default_image(const struct sdk *sdk, const char *package, char ret[PATH_MAX])
{
	char variant[128];

	if (!*package || !(sdk->variant ? STRING_FORMAT(variant, "%s", sdk->variant)
					: read_attribute(package, "board_env.xml", "<hardware ",
							 " default=\"", variant, sizeof(variant))))
		return false;
	return string_format(ret, PATH_MAX, "%s/bringup/aocxs/%s.aocx", package, variant) &&
	       access(ret, F_OK) == 0;
}
