/* SPDX-License-Identifier: Apache-2.0 */
/* Accounts are the host's: root, and nobody, who is not in root's group. */
#include "admission/admission.h"
#include "support/unit.h"

#include <string.h>

#define ADMITTED FPGALEASE_OK, ""
#define REFUSED(rule) FPGALEASE_REFUSED, rule
#define OVER_QUOTA FPGALEASE_BUSY, "max_boards_per_user"
#define ALL_RULES                                                                                  \
	"allow_images = A\nallow_users = root nobody\nallow_groups = 0\nmax_boards_per_user = 1"

static const struct {
	const char *keys;
	struct admission request;
	enum fpgalease_code code;
	const char *rule;
} cases[] = {
	{ "", { .ip = "A", .count = 9, .held = 9 }, ADMITTED },

	{ "", { .own_image = true }, REFUSED("user_images") },
	{ "user_images = true", { .own_image = true }, ADMITTED },
	{ "user_images = true\nallow_images = A", { .own_image = true }, ADMITTED },

	{ "allow_images = A, GEMM-*", { .ip = "GEMM-2" }, ADMITTED },
	{ "allow_images = A, GEMM-*", { .ip = "GEMM" }, REFUSED("allow_images") },
	{ "allow_images = A", { .ip = "a" }, REFUSED("allow_images") },
	{ "allow_images = A", { .ip = "*" }, REFUSED("allow_images") },
	{ "allow_images = A", { .ip = NULL }, ADMITTED },

	{ "allow_users = a no-account", { .user = "no-account" }, ADMITTED },
	{ "allow_users = root", { .user = "0" }, ADMITTED },
	{ "allow_users = 0", { .user = "root" }, ADMITTED },
	{ "allow_users = 0", { .user = "no-account" }, REFUSED("allow_users") },
	{ "allow_users = root", { .user = "Root" }, REFUSED("allow_users") },
	{ "allow_users = root", { .user = "nobody" }, REFUSED("allow_users") },
	{ "allow_users = root", { .user = NULL }, REFUSED("allow_users") },

	{ "allow_groups = no-group root", { .user = "root" }, ADMITTED },
	{ "allow_groups = 0", { .user = "0" }, ADMITTED },
	{ "allow_groups = root", { .user = "nobody" }, REFUSED("allow_groups") },
	{ "allow_groups = 0", { .user = "no-account" }, REFUSED("allow_groups") },
	{ "allow_groups = root", { .user = NULL }, REFUSED("allow_groups") },

	{ "max_boards_per_user = 2", { .user = "a", .count = 1, .held = 1 }, ADMITTED },
	{ "max_boards_per_user = 2", { .user = "a", .count = 1, .held = 2 }, OVER_QUOTA },
	{ "max_boards_per_user = 2", { .user = NULL, .count = 2, .held = 1 }, OVER_QUOTA },
	{ "max_boards_per_user = 2", { .user = "a", .count = 0, .held = 3 }, ADMITTED },

	{ ALL_RULES, { .user = "a", .own_image = true, .count = 2 }, REFUSED("user_images") },
	{ ALL_RULES, { .user = "a", .ip = "B", .count = 2 }, REFUSED("allow_images") },
	{ ALL_RULES, { .user = "a", .ip = "A", .count = 2 }, REFUSED("allow_users") },
	{ ALL_RULES, { .user = "nobody", .ip = "A", .count = 2 }, REFUSED("allow_groups") },
	{ ALL_RULES, { .user = "root", .ip = "A", .count = 2 }, OVER_QUOTA },
	{ ALL_RULES, { .user = "root", .ip = "A", .count = 1 }, ADMITTED },
};

static struct config *config_with(const char *keys)
{
	struct config *config;
	struct error err;
	char file[256];

	TEXT_FORMAT(file, "[type.MCP]\nplugin = sim\n%s", keys);
	ck_assert_msg(config_parse("/node.ini", file, strlen(file), &config, &err) == 0, "%s",
		      err.message);
	return config;
}

START_TEST(the_first_refusal_names_its_rule)
{
	struct config *config = config_with(cases[_i].keys);
	struct admission request = cases[_i].request;
	struct error err = { 0 };

	request.type = config->types;

	bool refused = admission_check_request(&request, &err) < 0 ||
		       admission_check_quota(&request, &err) < 0;

	ck_assert_int_eq(refused, cases[_i].code != FPGALEASE_OK);
	ck_assert_int_eq(err.code, cases[_i].code);
	ck_assert_str_eq(err.rule, cases[_i].rule);
	ck_assert(!refused ||
		  (text_starts_with(err.message, err.rule) && strstr(err.message, "MCP")));
	config_free(config);
}
END_TEST

START_TEST(only_a_request_that_can_never_fit_is_refused_early)
{
	struct config *config = config_with("max_boards_per_user = 2");
	struct admission request = { .type = config->types, .count = 2, .held = 2 };
	struct error err;

	ck_assert_int_eq(admission_check_request(&request, &err), 0);
	request.count = 3;
	ck_assert_int_eq(admission_check_request(&request, &err), -1);
	config_free(config);
}
END_TEST

START_TEST(the_interval_says_how_long_is_left)
{
	struct type_config type = { .name = "MCP" };
	struct error err;

	ck_assert_int_eq(admission_check_interval(&type, "244:0", -5, &err), 0);
	type.min_reprogram_interval_ms = 10000;
	ck_assert_int_eq(admission_check_interval(&type, "244:0", 10000, &err), 0);
	ck_assert_int_eq(admission_check_interval(&type, "244:0", 2500, &err), -1);
	ck_assert_int_eq(err.code, FPGALEASE_BUSY);
	ck_assert_str_eq(err.rule, "min_reprogram_interval");
	ck_assert_double_eq(err.retry_after_s, 7.5);
	ck_assert(strstr(err.message, "244:0") && strstr(err.message, "8 s"));
	ck_assert_int_eq(admission_check_interval(&type, "244:0", INT64_MIN, &err), -1);
	ck_assert_double_eq(err.retry_after_s, 10);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_first_refusal_names_its_rule, 0, COUNT_OF(cases));
	tcase_add_test(tests, only_a_request_that_can_never_fit_is_refused_early);
	tcase_add_test(tests, the_interval_says_how_long_is_left);
}
