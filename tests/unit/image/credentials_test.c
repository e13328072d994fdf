/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/address.h"
#include "image/http/credentials.h"
#include "support/unit.h"

#include <string.h>

#define AUTO_CREDENTIALS CLEANUP(credentials_done)

static struct error err;

static int parse(const char *text, struct credentials *ret)
{
	return credentials_parse("credentials", text, strlen(text), ret, &err);
}

static const char *const passwords[][2] = {
	{ "p#ss;w=rd:", "p#ss;w=rd:" },
	{ "two words  ", "two words" },
	{ "\"ends # not here\" # but here", "ends # not here" },
	{ "' it's \"so\" '", " it's \"so\" " },
	{ "\"a\"#b", "\"a\"#b" },
	{ "plain=[x]%41+,", "plain=[x]%41+," },
	{ "ends in \\", "ends in \\" },
	{ "#first", "#first" },
	{ "\u00a0pasted", "pasted" },
	{ "lab\u2019s-key", "lab\u2019s-key" },
	{ "\u201clab\u2019s # key\u201d ; pasted", "lab\u2019s # key" },
	{ "\u2018lab\u2019s\u2019", "lab\u2019s" },
	{ "\"no\u00a0break\"", "no\u00a0break" },
};

START_TEST(a_password_is_taken_as_written)
{
	AUTO_CREDENTIALS struct credentials credentials = { 0 };
	char text[256];

	TEXT_FORMAT(text, "\xef\xbb\xbf; site\r\n  User: node\r\npassword = %s\r\n",
		    passwords[_i][0]);
	ck_assert_msg(parse(text, &credentials) == 0, "%s", err.message);
	ck_assert_str_eq(credentials.items[0].user, "node");
	ck_assert_str_eq(credentials.items[0].password, passwords[_i][1]);
}
END_TEST

static const char *const scoped[][2] = {
	{ "https://ip.test/GEMM.bin", "host" },
	{ "HTTPS://IP.test:443/team/GEMM.bin", "team" },
	{ "https://ip.test/team", "team" },
	{ "https://ip.test/teammate/GEMM.bin", "host" },
	{ "http://[::1]:80/GEMM.bin", "six" },
	{ "https://ip.test/Team/GEMM.bin", "capital" },
	{ "http://ip.test/GEMM.bin", NULL },
	{ "https://ip.test:8443/GEMM.bin", NULL },
	{ "https://ip.test.other.test/GEMM.bin", NULL },
	{ "https://ip.test:443@other.test/GEMM.bin", NULL },
	{ "https://ip.test\\.other.test/GEMM.bin", NULL },
};

START_TEST(the_narrowest_scope_wins)
{
	AUTO_CREDENTIALS struct credentials credentials = { 0 };

	ck_assert_int_eq(parse("[https://ip.test/team/]\ntoken = Bearer team # pasted\n"
			       "[https://ip.test/Team/]\ntoken = capital\n"
			       "[ https://ip.test ] ; all of it\ntoken=host\n"
			       "[http://[::1]]\ntoken = \"six\"",
			       &credentials),
			 0);

	const struct credential *found = credentials_for(&credentials, scoped[_i][0]);

	ck_assert_pstr_eq(found ? found->token : NULL, scoped[_i][1]);
}
END_TEST

static const char *const refused[][2] = {
	{ "SECRET\n", "credentials:1: not understood" },
	{ "\nSECRET==\n", "credentials:2: not understood" },
	{ "token = SECRET SECRET\n", "token: the value has a space" },
	{ "token =\n", "give a value" },
	{ "token = SECRET\ntoken = SECRET\n", "credentials:2: token: given twice" },
	{ "user = u\npassword = SECRET #1\n", "put it in quotes" },
	{ "user = u\npassword = SECRET\u200b\n", "credentials:2: password: the value has a typo" },
	{ "token = SECRET\u2019\n", "credentials:1: token: the value has" },
	{ "= SECRET\n", "credentials:1: not understood" },
	{ "password = SECRET\n", "exactly one of" },
	{ "token = SECRET\naccess_key = SECRET\nsecret_key = SECRET\n", "exactly one of" },
	{ "access_key = SECRET\nsecret_key = SECRET\nregion = a:b\n", "region" },
	{ "[SECRET\n", "credentials:1: the section has no closing" },
	{ "token = t\nSECRET SECRET\n", "credentials:2: not understood" },
	{ "[https://u:SECRET@ip.test]\n", "named by an address" },
	{ "[https://ip.test]\ntoken = SECRET\n[https://IP.test:443/]\n", "line 1 is for the same" },
};

START_TEST(a_mistake_is_placed_but_not_quoted)
{
	AUTO_CREDENTIALS struct credentials credentials = { 0 };

	ck_assert_int_eq(parse(refused[_i][0], &credentials), -1);
	ck_assert_int_eq(err.code, FPGALEASE_CONFIG);
	ck_assert_msg(strstr(err.message, refused[_i][1]) && !strstr(err.message, "SECRET"), "%s",
		      err.message);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_password_is_taken_as_written, 0, COUNT_OF(passwords));
	tcase_add_loop_test(tests, the_narrowest_scope_wins, 0, COUNT_OF(scoped));
	tcase_add_loop_test(tests, a_mistake_is_placed_but_not_quoted, 0, COUNT_OF(refused));
}
