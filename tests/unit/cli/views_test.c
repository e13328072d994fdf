/* SPDX-License-Identifier: Apache-2.0 */
/* Views of results that a running node cannot be made to give: hours of history, odd names. */
#include "cli/commands.h"
#include "cli/reports/spans.h"
#include "cli/text/format.h"
#include "support/unit.h"

#include <string.h>

#define AT(hour) "'2024-01-01T" hour ":00:00.000Z'"
#define HOUR(hour) (INT64_C(1704067200000) + (hour)*HOUR_MS)

/* The library's results are json-c trees. json-c reads single quotes too. */
static struct fpgalease_result *result_of(const char *json)
{
	struct json_object *tree = json_tokener_parse(json);

	ck_assert_ptr_nonnull(tree);
	return (struct fpgalease_result *)tree;
}

/* clang-format off */
static const char history[] =
	"{'events':["
	"{'event':'leased','board':'B','time':" AT("01") "},"
	"{'event':'program','board':'A','ip':'X','time':" AT("02") ",'duration_ms':3600000},"
	"{'event':'returned','board':'A','container':'c0','user':'u1','ip':'X','time':" AT("04")
		",'duration_ms':10800000},"
	"{'event':'returned','board':'B','container':'reboot','user':'u2','ip':'X','time':" AT("06") "},"
	"{'event':'drained','board':'B','time':" AT("06") "},"
	"{'event':'resumed','board':'B','time':" AT("07") "},"
	"{'event':'returned','board':'B','container':'just-ended','ip':'Y','time':" AT("09")
		",'duration_ms':3600000}]}";
static const char status[] =
	"{'boards':["
	"{'id':'A','state':'leased','container':'c0','user':'u1','ip':'Y','since':" AT("06") "},"
	"{'id':'B','state':'leased','container':'just-ended','ip':'Y','since':" AT("08") "}]}";
/* clang-format on */

static const struct {
	struct spans filter;
	bool by_user;
	const char *hours;
} sums[] = {
	{ { -1, HOUR(10) }, true, "u1=7 u2=5 -=1 " },
	{ { -1, HOUR(10) }, false, "X=8 Y=5 " },
	{ { HOUR(3), HOUR(7) }, true, "u2=3 u1=2 " },
	{ { -1, HOUR(10), .board = "A" }, false, "Y=4 X=3 " },
	{ { -1, HOUR(10), .user = "u2" }, false, "X=5 " },
	{ { -1, HOUR(0) }, true, "" },
};

START_TEST(usage_counts_each_hour_within_the_period_once)
{
	AUTO_RESULT struct fpgalease_result *events = result_of(history);
	AUTO_RESULT struct fpgalease_result *boards = result_of(status);
	CLEANUP(spans_done) struct spans spans = sums[_i].filter;
	CLEANUP(shares_done) struct shares shares = { 0 };
	char hours[128] = "";

	ck_assert(spans_collect(&spans, boards, events));
	ck_assert(spans_add_up(&spans, sums[_i].by_user, &shares));
	for (size_t i = 0; i < shares.count; i++)
		TEXT_APPEND(hours, "%s=%g ", shares.items[i].name ?: "-",
			    (double)shares.items[i].ms / HOUR_MS);
	ck_assert_str_eq(hours, sums[_i].hours);
}
END_TEST

static void open_call(struct call *call)
{
	setenv("NO_COLOR", "1", 1);
	call->out = open_memstream(&call->text, &call->text_size);
	ck_assert_ptr_nonnull(call->out);
}

static void assert_printed(struct call *call, const char *part)
{
	fflush(call->out);
	ck_assert_msg(strstr(call->text, part), "no %s in %.3000s", part, call->text);
}

START_TEST(names_stay_text_in_the_timeline)
{
	AUTO_RESULT struct fpgalease_result *boards = result_of(
		"{'boards':[{'id':'A','container':'c','user':'<b>&\\uffff\\u001b','since':" AT(
			"01") "}]}");
	CLEANUP(spans_done) struct spans spans = { HOUR(0), HOUR(10) };
	CLEANUP(call_done) struct call call = { 0 };

	open_call(&call);
	ck_assert(spans_collect(&spans, boards, NULL));
	ck_assert_int_eq(show_timeline(&call, &spans, boards), 0);
	assert_printed(&call, ">&#60;b&#62;&#38;?</text>");
	assert_printed(&call, ">90%</text>");
}
END_TEST

START_TEST(names_stay_text_in_the_metrics)
{
	AUTO_RESULT struct fpgalease_result *result = result_of(
		"{'boards':[{'id':'a\\\"}\\\\\\n','type':'T','temperature_c':61.5},{'id':'b'}]}");
	CLEANUP(call_done) struct call call = { 0 };

	open_call(&call);
	ck_assert_int_eq(show_metrics(&call, result), 0);
	assert_printed(&call, " gauge\nfpgalease_board_temperature_celsius{board=\"a\\\"}\\\\ "
			      "\",type=\"T\"} 61.5\n#");
}
END_TEST

START_TEST(only_ill_health_fails_the_doctor)
{
	AUTO_RESULT struct fpgalease_result *result =
		result_of(_i ? "{'healthy':false,'findings':[{'level':'error','check':'fence','"
			       "message':'wiped','remedy':'bootstrap'}]}"
			     : "{'healthy':true,'findings':[{'level':'warning','check':'scrub','"
			       "message':'none'}]}");
	CLEANUP(call_done) struct call call = { 0 };

	open_call(&call);
	ck_assert_int_eq(show_doctor(&call, result), 0);
	ck_assert_int_eq(call.exit_status, _i ? 69 : 0);
	assert_printed(
		&call,
		_i ? "error    fence: wiped\n         remedy: bootstrap\n\n1 error, 0 warnings.\n"
		   : "warning  scrub: none\n\n0 errors, 1 warning.\n");
}
END_TEST

static const struct {
	int (*show)(struct call *call, const struct fpgalease_result *result);
	const char *result, *words;
} wordings[] = {
	{ show_init, "{'config':'[fpga]\\nenabled = true\\n'}", "[fpga]\nenabled = true\n" },
	{ show_ip_add, "{'ip':'X','path':'/r/X.bin','size':1536}",
	  "Added X as /r/X.bin (1.5 KiB).\n" },
	{ show_ip_list,
	  "{'images':[{'ip':'X','source':'/r','sha256':'0123456789abcdef','cached':true}]}",
	  "\nX   -        -  0123456789ab  yes     /r\n" },
	{ show_ip_inspect, "{'format':'gbs','target':'\\u001b[2J'}",
	  "identity  -\ntarget    ?[2J\n" },
	{ show_ip_prefetch,
	  "{'images':[{'ip':'X','type':'T','size':9,'fetched':true,'board':'A'}]}",
	  "X for T (9 B): fetched, loaded on A\n" },
	{ show_ip_prune, "{'removed':1,'bytes':2097152}", "Removed 1 image (2.0 MiB).\n" },
};

START_TEST(results_are_put_in_words)
{
	AUTO_RESULT struct fpgalease_result *result = result_of(wordings[_i].result);
	CLEANUP(call_done) struct call call = { 0 };

	open_call(&call);
	ck_assert_int_eq(wordings[_i].show(&call, result), 0);
	assert_printed(&call, wordings[_i].words);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, usage_counts_each_hour_within_the_period_once, 0,
			    COUNT_OF(sums));
	tcase_add_test(tests, names_stay_text_in_the_timeline);
	tcase_add_test(tests, names_stay_text_in_the_metrics);
	tcase_add_loop_test(tests, only_ill_health_fails_the_doctor, 0, 2);
	tcase_add_loop_test(tests, results_are_put_in_words, 0, COUNT_OF(wordings));
}
