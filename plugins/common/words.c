/* SPDX-License-Identifier: Apache-2.0 */
#include "common/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

bool string_format(char *to, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(to, size, format, arguments);
	va_end(arguments);
	if (length >= 0 && (size_t)length < size)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

const char *string_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool string_to_number(const char *text, uint64_t *ret)
{
	const char *hex = string_after(text, "0x");
	const char *digits = hex ? hex : text;

	if (!*digits || digits[strspn(digits, hex ? HEX_DIGITS : "0123456789")])
		return false;
	errno = 0;
	uint64_t value = strtoull(digits, NULL, hex ? 16 : 10);
	if (errno)
		return false;
	*ret = value;
	return true;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Lower case. `to` takes 2 * count + 1 bytes. */
static void hex_format(char *to, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*to++ = HEX_DIGITS[bytes[i] >> 4];
		*to++ = HEX_DIGITS[bytes[i] & 15];
	}
	*to = '\0';
}

void uuid_format(char to[UUID_SIZE], const uint8_t bytes[16])
{
	char hex[33];

	hex_format(hex, bytes, 16);
	snprintf(to, UUID_SIZE, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16,
		 hex + 20);
}

bool uuid_normalize(char to[UUID_SIZE], const char *text)
{
	uint8_t bytes[16] = { 0 };
	size_t count = 0;

	for (; *text; text++) {
		if (*text == '-')
			continue;
		if (count == 32 || !strchr(HEX_DIGITS, *text))
			return false;
		int digit = *text <= '9' ? *text - '0' : (*text | 0x20) - 'a' + 10;
		bytes[count / 2] = bytes[count / 2] << 4 | digit;
		count++;
	}
	if (count != 32)
		return false;
	uuid_format(to, bytes);
	return true;
}

bool uuid_is_zero(const char *uuid)
{
	return !uuid[strspn(uuid, "0-")];
}
