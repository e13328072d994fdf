/* SPDX-License-Identifier: Apache-2.0 */
#include "config/ini.h"

#include "config/iniparser_options.h"
#include "util/file.h"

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
	AUTO_CLOSE int fd = memfd_create("node-resource.ini", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || file_write_all(fd, text, size) < 0)
		return NULL;
	TEXT_FORMAT(path, "/proc/self/fd/%d", fd);
	return iniparser_load(path);
#endif
}

static char *unescape(char *out, const char *in)
{
	for (; *in; in++) {
		if (in[0] == '%' && in[1] && in[2]) {
			*out++ = (char)strtoul((char[]){ in[1], in[2], '\0' }, NULL, 16);
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return out;
}

/* Short of memory, iniparser drops lines without a word, so every piece is accounted for. */
static bool fetch_value(const dictionary *values, size_t section, struct ini_entry *entry)
{
	size_t length = 0;

	entry->value = entry->pieces ? NULL : strdup("");
	for (unsigned int i = 0; i < entry->pieces; i++) {
		char name[INI_KEY_SIZE + 48];

		TEXT_FORMAT(name, "%zu:%s/%u/%u", section, entry->key, entry->line, i);

		const char *piece = iniparser_getstring(values, name, NULL);
		char *grown = piece ? realloc(entry->value, length + strlen(piece) + 1) : NULL;

		if (!grown)
			return false;
		entry->value = grown;
		length = unescape(grown + length, piece) - grown;
	}
	return entry->value != NULL;
}

static int fetch_values(const char *path, char *text, size_t size, struct ini *ini,
			struct error *err)
{
	bool whole = true;

	/* The callback is the process's, and must not outlive this library. */
	iniparser_set_error_callback(stay_silent);
	errno = 0;

	dictionary *values = load(text, size);

	iniparser_set_error_callback(NULL);
	if (!values && errno == ENOMEM)
		return error_oom(err);
	if (!values)
		return error_raise(err, REASON_FILE, "check that /proc is mounted",
				   "cannot pass %s to iniparser: %m", path);
	for (size_t i = 0; i < ini->section_count; i++)
		for (size_t j = 0; whole && j < ini->sections[i].entry_count; j++)
			whole = fetch_value(values, i, &ini->sections[i].entries[j]);
	iniparser_freedict(values);
	return whole ? 0 : error_oom(err);
}

int ini_read(const char *path, const char *bytes, size_t size, struct ini *ini, struct error *err)
{
	AUTO_FREE char *text = NULL, *normal = NULL;
	size_t normal_size = 0;

	if (ini_decode(path, bytes, size, &text, err) < 0)
		return -1;
	ini->stamp = text_hash(text);

	FILE *out = open_memstream(&normal, &normal_size);

	if (!out)
		return error_oom(err);

	int status = ini_normalise(path, text, ini, out, err);

	if ((fclose(out) != 0 || !normal) && status == 0)
		return error_oom(err);
	if (status < 0 || ini->section_count == 0)
		return status;
	return fetch_values(path, normal, normal_size, ini, err);
}

void ini_done(struct ini *ini)
{
	for (size_t i = 0; i < ini->section_count; i++) {
		for (size_t j = 0; j < ini->sections[i].entry_count; j++)
			free(ini->sections[i].entries[j].value);
		free(ini->sections[i].entries);
	}
	free(ini->sections);
	*ini = (struct ini){ 0 };
}
