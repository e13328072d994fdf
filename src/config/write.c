/* SPDX-License-Identifier: Apache-2.0 */
#include "config/write.h"

#include "config/sample.h"
#include "util/file.h"
#include "util/text.h"
#include "util/trust.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SAMPLE_SIZE 16384

/* text_hash() of the samples of 0.1.0 and 0.1.1, which an upgrade from source leaves in place. */
static const uint64_t earlier_samples[] = { 0x0f845c445136cba3, 0x0aab848644355d45 };

static bool is_sample(const char *path, const struct stat *st)
{
	char text[MAX_SAMPLE_SIZE];

	if (!S_ISREG(st->st_mode) || file_read_small(path, text, sizeof(text)) < 0 ||
	    (off_t)strlen(text) != st->st_size)
		return false;
	for (size_t i = 0; i < COUNT_OF(earlier_samples); i++)
		if (text_hash(text) == earlier_samples[i])
			return true;
	return text_equal(text, SAMPLE_TEXT);
}

static int cannot_write(const char *path, struct error *err)
{
	if (errno == EACCES || errno == EPERM)
		return error_raise(err, REASON_PRIVILEGE, "use sudo", "cannot write %s: %m", path);
	return error_raise(err, REASON_FILE, "check its directory and disk", "cannot write %s: %m",
			   path);
}

int config_check_unedited(const char *path, struct error *err)
{
	struct stat st;

	if (lstat(path, &st) < 0)
		return errno == ENOENT ? 0 : cannot_write(path, err);
	if (is_sample(path, &st))
		return 0;
	return error_raise(
		err, REASON_CONFLICT,
		"copy what you need from the output of fpgalease init, or move it away first",
		"%s %s, so it is left as it is", path,
		S_ISREG(st.st_mode) ? "has been edited" : "is not a regular file");
}

int config_write(const char *path, const char *text, struct error *err)
{
	char directory[PATH_MAX];

	errno = ENAMETOOLONG;
	if (!TEXT_COPY(directory, path) || file_make_directories(dirname(directory), 0755) < 0)
		return cannot_write(path, err);
	/* Every later call would refuse a file in a directory that others can change. */
	if ((trust_check(path, "the configuration file", err) < 0 && errno != ENOENT) ||
	    config_check_unedited(path, err) < 0)
		return -1;
	if (file_replace(path, text, (struct replacement){ .mode = 0644, .sync = true }) < 0)
		return cannot_write(path, err);
	return 0;
}
