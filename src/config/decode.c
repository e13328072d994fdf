/* SPDX-License-Identifier: Apache-2.0 */
/* A byte-order mark names the file's encoding. Without one, its bytes are taken as they are. */
#include "config/ini.h"
#include "config/place.h"
#include "util/text.h"

#include <iconv.h>
#include <string.h>

static const char *marked_encoding(const char *bytes, size_t size)
{
	if (size >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
		return "UTF-32";
	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		return "UTF-16";
	return NULL;
}

/* `text` has room for twice `size`. Returns whether all of the bytes were text. */
static bool convert(iconv_t converter, const char *bytes, size_t size, char *text)
{
	size_t room = 2 * size;
	char *end = text;

	iconv(converter, (char **)&bytes, &size, &end, &room);
	iconv_close(converter);
	return size == 0 && text + strlen(text) == end;
}

/* Returns the number of the last line. */
static unsigned int unify_line_breaks(char *text)
{
	unsigned int line = 1;
	char *out = text;

	for (const char *in = text; *in;) {
		size_t returns = strspn(in, "\r");

		/* A file that was converted twice has CR CR LF, which is still one line break. */
		if (in[returns] == '\n' || returns) {
			size_t breaks = in[returns] == '\n' ? 1 : returns;

			in += returns + (in[returns] == '\n');
			out = (char *)memset(out, '\n', breaks) + breaks;
			line += breaks;
		} else if (text_starts_with(in, "\u2028") || text_starts_with(in, "\u2029")) {
			in += strlen("\u2028");
			*out++ = '\n';
			line++;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
	return line;
}

int ini_decode(const char *path, const char *bytes, size_t size, char **ret, struct error *err)
{
	const char *encoding = marked_encoding(bytes, size);
	AUTO_FREE char *text = calloc(2 * size + 1, 1);
	bool whole;

	if (!text)
		return error_oom(err);
	if (encoding) {
		iconv_t converter = iconv_open("UTF-8", encoding);

		if ((intptr_t)converter == -1)
			return error_raise(err, REASON_SETTING, "save the file as UTF-8",
					   "%s: cannot read %s: %m", path, encoding);
		whole = convert(converter, bytes, size, text);
	} else {
		whole = strlen(memcpy(text, bytes, size)) == size;
	}

	struct place at = { path, unify_line_breaks(text) };

	if (!whole)
		return place_error(
			&at, err, "save it as UTF-8",
			"the file is damaged, or is UTF-16 or UTF-32 without a byte-order mark");
	*ret = TAKE(text);
	return 0;
}
