/* SPDX-License-Identifier: Apache-2.0 */
#include "agfi.h"

#include "common/words.h"

#include <ctype.h>
#include <string.h>

#define FILE_LIMIT 1024

bool agfi_is_valid(const char *text)
{
	const char *digits = string_after(text, "agfi-");

	return digits && strlen(text) == AGFI_SIZE - 1 &&
	       !digits[strspn(digits, "0123456789abcdef")];
}

/*
 * The file in lower case, without a byte-order mark or the blanks and quotes around the id: the
 * AWS command prints it in quotes, and PowerShell saves that as UTF-16.
 */
static const char *plain_text(struct bytes file, char text[FILE_LIMIT])
{
	static const char around[] = " \t\r\n\"";
	bool wide = bytes_match(file, 0, "\xff\xfe", 2) || bytes_match(file, 0, "\xfe\xff", 2);
	size_t length = 0;

	file = bytes_without_bom(file);
	for (size_t i = wide ? 2 : 0; i < file.size; i++)
		if (file.data[i] || !wide)
			text[length++] = (char)(file.data[i] ? tolower(file.data[i]) : '?');
	while (length && strchr(around, text[length - 1]))
		length--;
	text[length] = '\0';
	return text + strspn(text, around);
}

int agfi_parse(const struct fpgalease_host *host, struct bytes file, char ret[AGFI_SIZE])
{
	char buffer[FILE_LIMIT];
	const char *text = file.size < FILE_LIMIT ? plain_text(file, buffer) : "";

	if (string_after(text, "afi-"))
		return bad_image(host,
				 "the image holds a regional id, afi-…, which cannot be loaded; "
				 "write its FpgaImageGlobalId, which starts with agfi-");
	if (!string_after(text, "agfi-"))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (!agfi_is_valid(text))
		return bad_image(host, "the image's id is cut off or followed by other text; write "
				       "agfi- and 17 hexadecimal digits, and nothing else");
	memcpy(ret, text, AGFI_SIZE);
	return FPGALEASE_PLUGIN_OK;
}

int agfi_read(const struct fpgalease_host *host, const char *path, char ret[AGFI_SIZE])
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	int status = bytes_map(host, path, &file);

	return status ? status : agfi_parse(host, file, ret);
}
