/* SPDX-License-Identifier: Apache-2.0 */
/* Views of results that a running node cannot be made to give: odd names, for example. */
#include "cli/commands.h"
#include "cli/reports/spans.h"
#include "support/unit.h"

#include <string.h>

/* The library's results are json-c trees. json-c reads single quotes too. */
static struct fpgalease_result *result_of(const char *json)
{
	struct json_object *tree = json_tokener_parse(json);

	ck_assert_ptr_nonnull(tree);
	return (struct fpgalease_result *)tree;
}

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
	AUTO_RESULT struct fpgalease_result *boards =
		result_of("{'since':'1970-01-01T00:00:00Z','until':'1970-01-01T10:00:00Z','spans':["
			  "{'kind':'lease',"
			  "'board':'A','container':'c','user':'<b>&\\uffff\\u001b','start_ms':"
			  "3600000,'end_ms':36000000}]}");
	CLEANUP(call_done) struct call call = { 0 };

	open_call(&call);
	ck_assert_int_eq(show_timeline(&call, boards), 0);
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
	tcase_add_test(tests, names_stay_text_in_the_timeline);
	tcase_add_test(tests, names_stay_text_in_the_metrics);
	tcase_add_loop_test(tests, only_ill_health_fails_the_doctor, 0, 2);
	tcase_add_loop_test(tests, results_are_put_in_words, 0, COUNT_OF(wordings));
}
