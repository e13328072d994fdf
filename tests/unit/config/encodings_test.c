/* SPDX-License-Identifier: Apache-2.0 */
/* The same file, typed and saved in any mix of ways, gives the same result and line numbers. */
#include "config_test.h"

#include <uchar.h>

#define PICK(seed, ...)                                                                            \
	((const char32_t *[]){ __VA_ARGS__ }[random_below(                                         \
		seed, sizeof((const char32_t *[]){ __VA_ARGS__ }) / sizeof(char32_t *))])

static const char clean[] = "[fpga]\nenabled = true\nip_repository = /srv/été, https://h/x\n"
			    "[type.Mcp]\nplugin = sim\nallowed = 244:0+244:1, 245:1\n"
			    "program = tool \"a ; b\" {image}\n";

/* _ may be blanks, < and > quotes, , any separator, and ~ keeps the case of what follows. */
static const char32_t *const lines[] = {
	U"[_fpga_]",
	U"enabled=<true>",
	U"ip_repository=~</srv/été,https://h/x>",
	U"[_type_._~Mcp_]",
	U"plugin=<sim>",
	U"allowed=<244:0_+_244:1,245:1>",
	U"program=~tool \"a ; b\" {image}",
};

struct typed {
	char32_t points[32768];
	size_t count;
	unsigned int line;
	const char32_t *line_break;
	uint64_t seed;
};

static void put(struct typed *file, const char32_t *text)
{
	while (*text)
		file->points[file->count++] = *text++;
}

static void put_blanks(struct typed *file)
{
	put(file, PICK(&file->seed, U"", U"", U" ", U"\t", U"\u00a0", U"   "));
}

static void end_line(struct typed *file)
{
	put(file, file->line_break);
	file->line++;
}

static void put_comment(struct typed *file)
{
	put(file, PICK(&file->seed, U" ; ", U"\t#", U"\u00a0;"));
	put(file, PICK(&file->seed, U"Größe", U"it's \"so", U"see C:\\", U"a = b, [c]", U""));
	for (int n = random_below(&file->seed, 8) ? 0 : 1500; n > 0; n--)
		put(file, U"x");
}

static void type_line(struct typed *file, const char32_t *line)
{
	const char32_t *quotes = PICK(&file->seed, U"", U"", U"\"\"", U"''", U"“”", U"‘’");
	bool keep_case = false;

	put_blanks(file);
	for (; *line; line++) {
		bool raise =
			!keep_case && *line >= 'a' && *line <= 'z' && random_below(&file->seed, 2);

		if (*line == '~') {
			keep_case = true;
		} else if (*line == '_' && !(line[-1] == 'p' && line[1] == 'r')) {
			put_blanks(file);
		} else if (*line == '=') {
			put(file, PICK(&file->seed, U"=", U" = ", U": ", U"\t=\u00a0"));
		} else if (*line == ',') {
			put(file, PICK(&file->seed, U",", U", ", U" ", U" ,\t"));
		} else if (*line == '<' || *line == '>') {
			put(file, (char32_t[]){ *quotes ? quotes[*line == '>'] : 0, 0 });
		} else {
			put(file, (char32_t[]){ raise ? *line - 'a' + 'A' : *line, 0 });
		}
	}
	if (random_below(&file->seed, 2))
		put_comment(file);
	put_blanks(file);
}

static void type_file(struct typed *file)
{
	file->line_break = PICK(&file->seed, U"\n", U"\r\n", U"\r", U"\r\r\n");
	file->line = 1;
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		for (int extra = random_below(&file->seed, 3); extra > 0; extra--) {
			if (random_below(&file->seed, 2))
				put_comment(file);
			end_line(file);
		}
		type_line(file, lines[i]);
		if (i + 1 < COUNT_OF(lines))
			end_line(file);
	}
}

enum encoding {
	UTF8,
	UTF16_LE,
	UTF16_BE,
	UTF32_LE,
	UTF32_BE,
	ENCODING_COUNT
};

static char *encode_point(char *out, char32_t point, enum encoding encoding)
{
	int width = encoding >= UTF32_LE ? 4 : 2;
	bool big = encoding == UTF16_BE || encoding == UTF32_BE;

	if (encoding >= UTF16_LE) {
		for (int i = 0; i < width; i++)
			*out++ = (char)(point >> 8 * (big ? width - 1 - i : i));
	} else if (point < 0x80) {
		*out++ = (char)point;
	} else {
		if (point >= 0x800)
			*out++ = (char)(0xe0 | point >> 12);
		*out++ = (char)(point >= 0x800 ? 0x80 | (point >> 6 & 0x3f) : 0xc0 | point >> 6);
		*out++ = (char)(0x80 | (point & 0x3f));
	}
	return out;
}

static size_t save(struct typed *file, char *bytes)
{
	enum encoding encoding = random_below(&file->seed, ENCODING_COUNT);
	char *out = bytes;

	if (encoding != UTF8 || random_below(&file->seed, 2))
		out = encode_point(out, 0xfeff, encoding);
	for (size_t i = 0; i < file->count; i++)
		out = encode_point(out, file->points[i], encoding);
	if (random_below(&file->seed, 4) == 0)
		out = encode_point(out, 0x1a, encoding);
	return out - bytes;
}

START_TEST(any_way_of_saving_gives_the_clean_result)
{
	static struct typed file;
	static char bytes[sizeof(file.points) + 8];
	AUTO_FREE char *expected = describe_bytes(clean, strlen(clean));

	for (uint64_t seed = 0; seed < 1000; seed++) {
		char start[32];

		file.count = 0;
		file.seed = seed;
		type_file(&file);

		AUTO_FREE char *found = describe_bytes(bytes, save(&file, bytes));

		ck_assert_msg(text_equal(found, expected), "seed %d gives%s", (int)seed, found);
		end_line(&file);
		put(&file, U"count = 2x");
		TEXT_FORMAT(start, "%u: count: ", file.line);
		assert_refused(bytes, save(&file, bytes), start, "\"2x\"");
	}
}
END_TEST

START_TEST(damaged_text_is_refused)
{
	static const char zeroed[] = TYPE "allowed = 244:0\0\0\0\0\0\0\0\0";
	static const char cut[] = "\xff\xfe[\0o\0c\0i\0]\0\n\0;";

	assert_refused(zeroed, sizeof(zeroed) - 1, "3: ", "damaged");
	assert_refused(cut, sizeof(cut) - 1, "2: ", "damaged");
	assert_refused(cut + 2, sizeof(cut) - 4, "1: ", "without a byte-order mark");
}
END_TEST

void add_encoding_tests(TCase *tests)
{
	tcase_add_test(tests, any_way_of_saving_gives_the_clean_result);
	tcase_add_test(tests, damaged_text_is_refused);
}
