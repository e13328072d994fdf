/* SPDX-License-Identifier: Apache-2.0 */
/* Text formats that are named but never loaded: Efinix's hex, SVF and JEDEC fuse maps. */
#include "common/bitstream.h"

#include "common/words.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define EFINIX_HEADER_SIZE 256
#define STATEMENT_SIZE 128

/* Copies what follows `label` in `text`, up to one of the characters in `ends`. */
static void copy_field(const char *text, const char *label, const char *ends, char *to, size_t size)
{
	const char *found = strstr(text, label);

	if (!found)
		return;
	found += strlen(label);
	found += strspn(found, " \t");
	bytes_text((struct bytes){ (const uint8_t *)found, strcspn(found, ends) }, to, size);
}

static bool is_hex_byte(struct bytes line)
{
	return line.size == 2 && isxdigit(line.data[0]) && isxdigit(line.data[1]);
}

/* One byte on each line. The first 256 spell lines of text such as "Device: T8F81". */
int bitstream_parse_efinix(const struct fpgalease_host *host, struct bytes file,
			   struct bitstream *ret)
{
	char header[EFINIX_HEADER_SIZE + 1] = "";
	struct bytes line = { 0 };
	size_t count = 0;

	file = bytes_without_bom(file);
	for (; bytes_take_line(&file, &line) && is_hex_byte(line); count++)
		if (count < EFINIX_HEADER_SIZE)
			header[count] = (char)strtol(
				(char[]){ (char)line.data[0], (char)line.data[1], '\0' }, NULL, 16);
	if (!string_after(header, "Version: "))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->format = "hex";
	ret->refusal =
		"for an Efinix part, and neither the file nor openFPGALoader shows whether it "
		"is whole; load it with the plugin `command`";
	copy_field(header, "\nDevice:", "\n", ret->part, sizeof(ret->part));
	if (count <= EFINIX_HEADER_SIZE)
		return bitstream_cut_off(host, ret, "in its header");
	if (line.size == 1 && isxdigit(line.data[0]))
		return bitstream_cut_off(host, ret, "in the middle of a byte");
	return FPGALEASE_PLUGIN_OK;
}

/*
 * Takes an SVF statement off `rest`, and gives its start in upper case without blanks and comments.
 * False if the text ends before a semicolon, or is not text.
 */
static bool take_statement(struct bytes *rest, char start[STATEMENT_SIZE])
{
	struct bytes comment;
	size_t length = 0;

	*start = '\0';
	while (rest->size) {
		int byte = rest->data[0];

		if (byte == '!' || (byte == '/' && (rest->size == 1 || rest->data[1] == '/'))) {
			bytes_take_line(rest, &comment);
			continue;
		}
		bytes_rest(*rest, 1, rest);
		if (byte == ';')
			return true;
		if (!isspace(byte) && !isgraph(byte))
			return false;
		if (isgraph(byte) && length < STATEMENT_SIZE - 1) {
			start[length++] = (char)toupper(byte);
			start[length] = '\0';
		}
	}
	return false;
}

/* A 32-bit scan that expects an odd value, as every IDCODE is, in nearly all of its bits. */
static uint32_t expected_idcode(const char *statement)
{
	const char *expected = strstr(statement, "TDO("), *mask = strstr(statement, ")MASK(");
	uint32_t bits = mask ? strtoul(mask + 6, NULL, 16) : UINT32_MAX;

	if (!string_after(statement, "SDR32TD") || !expected || (~bits & 0x0000ffff))
		return 0;
	uint32_t value = strtoul(expected + 4, NULL, 16) & bits;
	return value & 1 ? value : 0;
}

int bitstream_parse_svf(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret)
{
	char statement[STATEMENT_SIZE];

	file = bytes_without_bom(file);
	if (!take_statement(&file, statement) ||
	    fnmatch("@([HST][DI]R[0-9]*|END[DI]R*|FREQUENCY*|RUNTEST*|STATE@(RESET|IDLE)*|TRST*)",
		    statement, FNM_EXTMATCH) != 0)
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->format = "svf";
	ret->refusal = "an SVF file, whose raw JTAG commands can write flash; supply the bitstream "
		       "that it was made from";
	do
		ret->idcode = ret->idcode ?: expected_idcode(statement);
	while (take_statement(&file, statement));
	if (*statement)
		return bitstream_cut_off(host, ret, "in the middle of a statement");
	return FPGALEASE_PLUGIN_OK;
}

/* Free text, then fields between the bytes STX and ETX. Each ends in "*", and QF counts the fuses.
 */
int bitstream_parse_jedec(const struct fpgalease_host *host, struct bytes file,
			  struct bitstream *ret)
{
	char header[BITSTREAM_HEADER_LIMIT] = "";

	memcpy(header, file.data, file.size < sizeof(header) ? file.size : sizeof(header) - 1);

	const char *fields = strchr(header, '\x02');
	if (!fields || fnmatch("*[*\x02\n]QF[0-9]*[*]*", fields, 0) != 0)
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->format = "jed";
	ret->refusal =
		"a JEDEC file, which is written to the flash inside a chip; load it with the "
		"plugin `command`";
	copy_field(fields, "N DEVICE ", "*\r\n", ret->part, sizeof(ret->part));
	copy_field(fields, "NOTE DEVICE NAME:", "*\r\n", ret->part, sizeof(ret->part));
	if (!bytes_find(file, fields - header, SIZE_MAX, "\x03", 1))
		return bitstream_cut_off(host, ret, "before its last field");
	return FPGALEASE_PLUGIN_OK;
}
