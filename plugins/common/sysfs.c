/* SPDX-License-Identifier: Apache-2.0 */
#include "common/sysfs.h"

#include "common/words.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static int open_attribute(const char *dir, const char *name, int flags)
{
	char path[PATH_MAX];

	return STRING_FORMAT(path, "%s/%s", dir, name) ? open(path, flags | O_CLOEXEC) : -1;
}

int sysfs_read(const char *dir, const char *name, char *value, size_t size)
{
	SCOPED_FD int fd = open_attribute(dir, name, O_RDONLY);
	ssize_t got = fd < 0 ? -1 : read(fd, value, size - 1);

	value[got < 0 ? 0 : got] = '\0';
	if (got < 0)
		return -1;

	const char *start = value + strspn(value, " \t\r\n");
	size_t length = strlen(start);
	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	memmove(value, start, length);
	value[length] = '\0';
	return 0;
}

int sysfs_read_number(const char *dir, const char *name, uint64_t *ret)
{
	char text[64];

	if (sysfs_read(dir, name, text, sizeof(text)) < 0)
		return -1;
	if (string_to_number(text, ret))
		return 0;
	errno = EINVAL;
	return -1;
}

int sysfs_write(const char *dir, const char *name, const char *value)
{
	SCOPED_FD int fd = open_attribute(dir, name, O_WRONLY | O_TRUNC);
	size_t length = strlen(value);
	ssize_t written = fd < 0 ? -1 : write(fd, value, length);

	if (written == (ssize_t)length)
		return 0;
	if (written >= 0)
		errno = EIO;
	return -1;
}

bool sysfs_has(const char *dir, const char *name)
{
	char path[PATH_MAX];

	return STRING_FORMAT(path, "%s/%s", dir, name) && access(path, F_OK) == 0;
}

int sysfs_link_name(const char *dir, const char *name, char *value, size_t size)
{
	char path[PATH_MAX], target[PATH_MAX];

	if (!STRING_FORMAT(path, "%s/%s", dir, name))
		return -1;
	ssize_t length = readlink(path, target, sizeof(target) - 1);
	if (length < 0)
		return -1;
	while (length > 1 && target[length - 1] == '/')
		length--;
	target[length] = '\0';
	return string_format(value, size, "%s", path_name(target)) ? 0 : -1;
}

static int listing_add(struct listing *listing, const char *path)
{
	char **paths = reallocarray(listing->paths, listing->count + 1, sizeof(*paths));

	if (!paths)
		return -1;
	listing->paths = paths;
	paths[listing->count] = strdup(path);
	if (!paths[listing->count])
		return -1;
	listing->count++;
	return 0;
}

static bool is_absence(int code)
{
	return code == ENOENT || code == ENOTDIR;
}

/* Goes on from dir/name with the rest of a pattern, which is empty or starts with a slash. */
static int listing_descend(struct listing *listing, const char *dir, const char *name,
			   const char *rest)
{
	char path[PATH_MAX];

	if (!STRING_FORMAT(path, "%s/%s", dir, name))
		return -1;
	if (*rest)
		return listing_read(listing, path, rest + 1);
	if (access(path, F_OK) < 0)
		return is_absence(errno) ? 0 : -1;
	return listing_add(listing, path);
}

int listing_read(struct listing *listing, const char *dir, const char *pattern)
{
	const char *rest = strchrnul(pattern, '/');
	char component[NAME_MAX + 1];
	struct dirent **entries;
	int result = 0;

	if (!STRING_FORMAT(component, "%.*s", (int)(rest - pattern), pattern))
		return -1;
	if (!strpbrk(component, "*?["))
		return listing_descend(listing, dir, component, rest);

	int count = scandir(dir, &entries, NULL, versionsort);
	if (count < 0)
		return is_absence(errno) ? 0 : -1;
	for (int i = 0; i < count; i++) {
		if (result == 0 && fnmatch(component, entries[i]->d_name, FNM_PERIOD) == 0)
			result = listing_descend(listing, dir, entries[i]->d_name, rest);
		free(entries[i]);
	}
	free(entries);
	return result;
}

void listing_done(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->paths[i]);
	free(listing->paths);
	*listing = (struct listing){ 0 };
}

bool sysfs_find(char ret[PATH_MAX], const char *dir, const char *pattern)
{
	SCOPED(listing_done) struct listing found = { 0 };

	return listing_read(&found, dir, pattern) == 0 && found.count &&
	       string_format(ret, PATH_MAX, "%s", found.paths[0]);
}

bool pci_is_address(const char *text)
{
	/* Domains behind a volume management device have five digits. */
	size_t domain = strspn(text, "0123456789abcdef");

	return domain >= 4 && domain <= 8 &&
	       fnmatch(":[0-9a-f][0-9a-f]:[01][0-9a-f].[0-7]", text + domain, 0) == 0;
}

static int number_or(const char *dir, const char *name, int fallback)
{
	uint64_t value;

	return sysfs_read_number(dir, name, &value) == 0 && value <= INT_MAX ? (int)value
									     : fallback;
}

int pci_function_of(const char *dir, struct pci_function *ret)
{
	if (!realpath(dir, ret->dir))
		return -1;
	while (!pci_is_address(path_name(ret->dir))) {
		char *slash = strrchr(ret->dir, '/');

		if (!slash) {
			errno = ENODEV;
			return -1;
		}
		*slash = '\0';
	}
	STRING_FORMAT(ret->address, "%s", path_name(ret->dir));
	ret->vendor = number_or(ret->dir, "vendor", 0);
	ret->device = number_or(ret->dir, "device", 0);
	ret->numa_node = number_or(ret->dir, "numa_node", -1);
	return 0;
}

bool hwmon_report_temperature(const struct fpgalease_host *host, const char *dir,
			      const char *pattern)
{
	SCOPED(listing_done) struct listing inputs = { 0 };
	char text[PATH_MAX];
	int hottest = 0;

	if (!STRING_FORMAT(text, "%s/temp*_input", pattern) || listing_read(&inputs, dir, text) < 0)
		return false;
	for (size_t i = 0; i < inputs.count; i++) {
		char *slash = strrchr(inputs.paths[i], '/');

		*slash = '\0';
		int millidegrees = number_or(inputs.paths[i], slash + 1, 0);
		if (millidegrees > hottest)
			hottest = millidegrees;
	}
	/* Sensors that are not fitted read zero. */
	if (!hottest)
		return false;
	STRING_FORMAT(text, "%d.%d", hottest / 1000, hottest % 1000 / 100);
	host->report(host, "temperature_c", text);
	return true;
}
