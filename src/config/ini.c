/* SPDX-License-Identifier: Apache-2.0 */
#include "config/ini.h"

#include "config/iniparser_options.h"
#include "util/file.h"
#include "util/text.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#if INIPARSER_IN_SUBDIR
#include <iniparser/iniparser.h>
#else
#include <iniparser.h>
#endif

static int stay_silent(UNUSED const char *format, ...)
{
	return 0;
}

static dictionary *load(char *text, size_t size)
{
#if INIPARSER_LOADS_STREAMS
	AUTO_FCLOSE FILE *in = fmemopen(text, size, "r");

	return in ? iniparser_load_file(in, "") : NULL;
#else
	AUTO_CLOSE int fd = memfd_create("ini", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || file_write_all(fd, text, size) < 0)
		return NULL;
	TEXT_FORMAT(path, "/proc/self/fd/%d", fd);
	return iniparser_load(path);
#endif
}

/* When memory is short, iniparser drops lines without an error, so each value must be there. */
static bool take_values(const dictionary *values, const struct ini_section *section)
{
	for (size_t i = 0; i < section->entry_count; i++) {
		struct ini_entry *entry = &section->entries[i];
		char name[LINE_MAX];

		if (entry->set_aside)
			continue;
		TEXT_FORMAT(name, "%s:%s", section->name ? section->name : "", entry->key);

		const char *value = iniparser_getstring(values, name, NULL);

		/* Until now entry->value was the rest of the line, which has room for it. */
		if (!value || !text_copy(entry->value, strlen(entry->value) + 1, value))
			return false;
	}
	return true;
}

static int read_values(const char *path, char *lines, size_t size, struct ini *ini,
		       struct error *err)
{
	bool whole = true;

	iniparser_set_error_callback(stay_silent);
	errno = 0;

	dictionary *values = load(lines, size);

	if (!values && errno == ENOMEM)
		return error_oom(err);
	if (!values)
		return error_raise(err, REASON_FILE, "check that /proc is mounted",
				   "cannot pass %s to iniparser: %m", path);
	for (size_t i = 0; whole && i < ini->section_count; i++)
		whole = take_values(values, &ini->sections[i]);
	iniparser_freedict(values);
	return whole ? 0 : error_oom(err);
}

int ini_read(const char *path, const char *bytes, size_t size, const struct ini_format *format,
	     struct ini *ini, struct error *err)
{
	AUTO_FREE char *lines = NULL;
	size_t lines_size = 0;

	if (ini_decode(path, bytes, size, &ini->text, err) < 0)
		return -1;
	ini->size = strlen(ini->text);
	ini->hash = text_hash(ini->text);

	FILE *out = open_memstream(&lines, &lines_size);

	if (!out)
		return error_oom(err);

	int status = ini_scan_lines(path, format, ini, out, err);

	if ((fclose(out) != 0 || !lines) && status == 0)
		return error_oom(err);
	if (status < 0 || lines_size == 0)
		return status;
	return read_values(path, lines, lines_size, ini, err);
}

void ini_done(struct ini *ini)
{
	for (size_t i = 0; i < ini->section_count; i++)
		free(ini->sections[i].entries);
	free(ini->sections);
	if (ini->text)
		explicit_bzero(ini->text, ini->size);
	free(ini->text);
	*ini = (struct ini){ 0 };
}
