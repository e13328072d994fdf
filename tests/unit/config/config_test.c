/* SPDX-License-Identifier: Apache-2.0 */
#include "config_test.h"

char *describe_bytes(const char *bytes, size_t size)
{
	struct config *config = NULL;
	struct error err;

	ck_assert_msg(config_parse(PATH, bytes, size, &config, &err) == 0, "%s, in:\n%.*s",
		      err.message, size < 900 ? (int)size : 900, bytes);

	char *description = describe(config);

	config_free(config);
	return description;
}

void assert_refused(const char *bytes, size_t size, const char *start, const char *part)
{
	int shown = size < 900 ? (int)size : 900;
	struct config *config = NULL;
	struct error err;

	ck_assert_msg(config_parse(PATH, bytes, size, &config, &err) < 0, "accepted:\n%.*s", shown,
		      bytes);
	ck_assert_ptr_null(config);
	ck_assert_int_eq(err.code, FPGALEASE_CONFIG);
	ck_assert_msg(text_starts_with(err.message, PATH) &&
			      text_starts_with(err.message + strlen(PATH ":"), start) &&
			      strstr(err.message, part) && !strstr(err.message, "hunter2"),
		      "%s, for:\n%.*s", err.message, shown, bytes);
}

void add_tests(TCase *tests)
{
	add_value_tests(tests);
	add_encoding_tests(tests);
	add_error_tests(tests);
	add_load_tests(tests);
}
