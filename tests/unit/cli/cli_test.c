/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/arguments.h"
#include "cli/text/format.h"
#include "cli/text/table.h"
#include "support/unit.h"

#include <string.h>
#include <time.h>

#define NOW_MS INT64_C(1700000000000) /* 2023-11-14T22:13:20Z */
#define ARGV(...) ((char *const[]){ __VA_ARGS__, NULL })

static const struct {
	const char *text, *means;
} times[] = {
	{ "90s", "2023-11-14T22:11:50.000Z" },
	{ "1h30m", "2023-11-14T20:43:20.000Z" },
	{ "2w1d", "2023-10-30T22:13:20.000Z" },
	{ "999999999w", "1970-01-01T00:00:00.000Z" },
	{ "2024-02-29", "2024-02-28T23:00:00.000Z" },
	{ "2024-07-01 12:00:00", "2024-07-01T10:00:00.000Z" },
	{ "2024-07-01t12:00:01.5z", "2024-07-01T12:00:01.500Z" },
	{ "2024-07-01T12:00:01.123456789-05:30", "2024-07-01T17:30:01.123Z" },
	{ "2024-07-01T12:00:00+0200", "2024-07-01T10:00:00.000Z" },
	{ "" },
	{ "2" },
	{ "h" },
	{ "2x" },
	{ "-2h" },
	{ "2h " },
	{ "9999999999s" },
	{ "2023-02-29" },
	{ "2024-00-10" },
	{ "2024-01-00" },
	{ "2024-1-1" },
	{ "24-01-01" },
	{ "2024-01-01T" },
	{ "2024-01-01T24:00:00" },
	{ "2024-01-01T10:00:00." },
	{ "2024-01-01T10:00:00Zx" },
};

START_TEST(times_are_read_or_refused)
{
	int64_t time_ms;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	ck_assert_int_eq(parse_time_or_age(times[_i].text, NOW_MS, &time_ms),
			 times[_i].means != NULL);
	if (times[_i].means) {
		struct words written;

		text_from_time(time_ms, written.text, sizeof(written.text));
		ck_assert_str_eq(written.text, times[_i].means);
	}
}
END_TEST

static void assert_words(struct words words, const char *expected)
{
	ck_assert_str_eq(words.text, expected);
}

START_TEST(amounts_are_worded)
{
	assert_words(format_age(-5000), "0s");
	assert_words(format_age(59999), "59s");
	assert_words(format_age(HOUR_MS - 1), "59m");
	assert_words(format_age(2 * HOUR_MS + 5 * MINUTE_MS), "2h05m");
	assert_words(format_age(76 * HOUR_MS), "3d04h");
	assert_words(format_duration(0.42), "0.4ms");
	assert_words(format_duration(999.7), "1.0s");
	assert_words(format_size(1023), "1023 B");
	assert_words(format_size(1024 * 1024 - 1), "1.0 MiB");
}
END_TEST

START_TEST(a_programs_arguments_are_its_own)
{
	struct arguments arguments;
	struct error err;
	char *const *argv = ARGV("run", "--request=A=1", "--request", "B=2", "app", "--json", "--");

	ck_assert_int_eq(arguments_parse(argv, &arguments, &err), 0);
	ck_assert_ptr_eq(arguments.program, argv + 4);
	ck_assert_uint_eq(arguments.given_count, 2);
	ck_assert_str_eq(arguments.given[0].value, "A=1");
	ck_assert(!arguments.json);
	arguments_done(&arguments);

	ck_assert_int_eq(
		arguments_parse(ARGV("run", "--nope", "--", "app", "--json"), &arguments, &err),
		-1);
	ck_assert(!arguments.json);
	arguments_done(&arguments);

	ck_assert_int_eq(
		arguments_parse(ARGV("ip", "--json", "inspect", "--", "--help"), &arguments, &err),
		0);
	ck_assert_str_eq(arguments_value(&arguments, "file"), "--help");
	ck_assert(arguments.json && !arguments.help);
	arguments_done(&arguments);
}
END_TEST

START_TEST(csv_holds_no_formula)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	print_csv(out, CELLS("=1+1", "\t@x", "-2", NULL, "a,\"b\"\nc", "x;+1", "a-b=c"), 7);
	fclose(out);
	ck_assert_str_eq(text, "'=1+1, '@x,'-2,,\"a,\"\"b\"\" c\",\"x;'+1\",a-b=c\n");
}
END_TEST

START_TEST(any_table_fits_and_stays_printable)
{
	static const char *const pieces[] = { "a", "long-name", "é",    "€",
					      " ", "\033[2J",   "\xff", "\n" };
	struct table table = {
		{ { "BOARD", .keep = 20 }, { "CONTAINER" }, { "N", .right = true } }
	};
	uint64_t seed = _i;
	size_t width = 30 + random_below(&seed, 70), size;
	AUTO_FREE char *text = NULL;
	FILE *out = open_memstream(&text, &size);
	struct error err;

	for (int row = 0; row < 4; row++) {
		char cells[4][512] = { "" };

		for (int i = 0; i < 4; i++)
			for (int n = random_below(&seed, 50); n > 0; n--)
				TEXT_APPEND(cells[i], "%s",
					    pieces[random_below(&seed, COUNT_OF(pieces))]);
		table_add(&table, CELLS(cells[0], cells[1], cells[2]), NULL, cells[3]);
	}
	setenv("NO_COLOR", "1", 1);
	ck_assert_int_eq(table_print(&table, out, width, &err), 0);
	fclose(out);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char clean[1024];
		size_t characters = 0;

		TEXT_COPY(clean, line);
		text_make_printable(clean);
		ck_assert_str_eq(clean, line);
		for (; *line; line++)
			characters += (*line & 0xc0) != 0x80;
		ck_assert_uint_le(characters, width);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, times_are_read_or_refused, 0, COUNT_OF(times));
	tcase_add_test(tests, amounts_are_worded);
	tcase_add_test(tests, a_programs_arguments_are_its_own);
	tcase_add_test(tests, csv_holds_no_formula);
	tcase_add_loop_test(tests, any_table_fits_and_stays_printable, 0, 50);
}
