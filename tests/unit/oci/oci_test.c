/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/invocation.h"
#include "oci/name.h"
#include "support/unit.h"
#include "unit/oci/sample.h"

#include <string.h>

static struct error err;

static const struct {
	const char *line;
	enum verb verb;
	bool detach;
	const char *id, *root, *bundle;
} lines[] = {
	{ "create --bundle /b --pid-file f c1", VERB_CREATE, false, "c1", NULL, "/b" },
	{ "--root run --log create --log-format json run c1", VERB_RUN, false, "c1", "run" },
	{ "-root=/r --systemd-cgroup run -b=/b -detach c1", VERB_RUN, true, "c1", "/r", "/b" },
	{ "run c1 --bundle /b -d", VERB_RUN, true, "c1", NULL, "/b" },
	{ "run -db/b c1", VERB_RUN, true, "c1", NULL, "/b" },
	{ "run --detach=false --no-pivot c1", VERB_RUN, false, "c1" },
	{ "run -d=false -- -c1", VERB_RUN, false, "-c1" },
	{ "-- create c1", VERB_CREATE, false, "c1" },
	{ "--future value create --newer value --no-pivot c1", VERB_CREATE, false, "c1" },
	{ "--future create c1 --newer value", VERB_CREATE, false, "c1" },
	{ "delete -f c1", VERB_DELETE, false, "c1" },
	{ "--root /r delete --force run", VERB_DELETE, false, "run", "/r" },
	{ "update --memory 5 --resources - c1", VERB_UPDATE, false, "c1" },
	{ "restore --image-path /i -d c1", VERB_RESTORE, false, "c1" },
	{ "delete -fr c.*", VERB_DELETE, false, "c.*" },
	{ "checkpoint --image-path /i c1", VERB_CHECKPOINT, false, "c1" },
	{ "checkpoint --leave-running=false c1", VERB_CHECKPOINT, false, "c1" },
	{ "checkpoint --image-path /i --leave-running c1", VERB_OTHER, false, "c1" },
	{ "checkpoint --pre-dump c1", VERB_OTHER, false, "c1" },
	{ "exec c1 run --bundle x", VERB_OTHER, false, "c1" },
	{ "kill --all c1 9", VERB_OTHER, false, "c1" },
	{ "create --help c1", VERB_OTHER, false, "c1" },
	{ "help create", VERB_OTHER, false, "create" },
	{ "create --bundle", VERB_OTHER },
	{ "--root", VERB_OTHER },
};

START_TEST(command_lines_of_both_runtimes)
{
	char text[200], *rest = text, *argv[20] = { "runtime" };
	struct invocation call;
	int argc = 1;

	TEXT_COPY(text, lines[_i].line);
	while (rest)
		argv[argc++] = strsep(&rest, " ");
	invocation_parse(argc, argv, &call);
	ck_assert_msg(call.verb == lines[_i].verb, "%s", lines[_i].line);
	ck_assert_pstr_eq(call.id, lines[_i].id);
	ck_assert_pstr_eq(call.root, lines[_i].root);
	ck_assert_pstr_eq(call.bundle, lines[_i].bundle);
	ck_assert_int_eq(call.detach, lines[_i].detach);
}
END_TEST

/* A lease outlives an upgrade, after which delete must still find it. */
START_TEST(lease_names_never_change)
{
	char name[ID_SIZE];

	name_lease("/run/runc", "c1", name);
	ck_assert_str_eq(name, "c1.30d5b399c038");
}
END_TEST

START_TEST(lease_names_are_valid_and_distinct)
{
	uint64_t seed = _i;
	char id[300] = "", one[ID_SIZE], other[ID_SIZE];
	size_t length = 1 + random_below(&seed, sizeof(id) - 1);

	for (size_t i = 0; i < length; i++)
		id[i] = 2 + random_below(&seed, 254);
	name_lease("/a", id, one);
	name_lease("/b", id, other);
	ck_assert(text_is_id(one));
	ck_assert_str_ne(one, other);
	id[length - 1] = 1;
	name_lease("/a", id, other);
	ck_assert_str_ne(one, other);
}
END_TEST

START_TEST(default_roots_equal_their_spelling)
{
	char implied[PATH_MAX], given[PATH_MAX];

	unsetenv("XDG_RUNTIME_DIR");
	name_state_root(NULL, "/crun/runc", implied);
	name_state_root("/run//./runc/", "/usr/bin/crun", given);
	ck_assert_str_eq(implied, given);
	name_state_root(NULL, "/usr/bin/crun", implied);
	name_state_root("/run/crun", "/usr/bin/crun", given);
	ck_assert_str_eq(implied, given);
}
END_TEST

/* Single quotes stand for double ones. */
static char *quoted(const char *text)
{
	char *copy = strdup(text);

	for (char *at = copy; (at = strchr(at, '\''));)
		*at = '"';
	return copy;
}

static json_object *parse(const char *text)
{
	AUTO_FREE char *json = quoted(text);
	json_object *document = NULL;

	document_parse("spec", json, strlen(json), &document, &err);
	return document;
}

static void assert_text(json_object *value, const char *expected)
{
	AUTO_FREE char *json = quoted(expected);

	ck_assert_str_eq(document_text(value), json);
}

static const char *const kept[] = {
	"{'n':[9223372036854775807,18446744073709551615,18446744073709551616]}",
	"{'n':[-9223372036854775808,-9223372036854775809,123456789012345678901234567890]}",
	"{'n':[1.0,1e400,0.10000000000000000001,1.0E-000,12345678901234567890123.5]}",
	"{'12345678901234567890123':'\\'12345678901234567890123 \\\\','z':null,'a':{}}",
	"{'s':'a\\u0000b/\xc3\xa9\xff'}",
};

START_TEST(values_are_written_as_they_were_read)
{
	AUTO_JSON json_object *document = parse(kept[_i]);

	ck_assert_msg(document, "%s", err.message);
	assert_text(document, kept[_i]);
}
END_TEST

START_TEST(file_as_windows_saves_it)
{
	AUTO_JSON json_object *document = parse("\xef\xbb\xbf{\r\n\t'a': 1\r\n}\r\n");

	assert_text(document, "{'a':1}");
}
END_TEST

static const char *const refused[][2] = {
	{ "", "not usable JSON" },
	{ "[]", "object is expected" },
	{ "{'\xc3\xa9':1,}", "not usable JSON" },
	{ "{'a':\xc3\xa9}", "not usable JSON" },
	{ "{} {}", "not usable JSON" },
	{ "{'a':'\\", "not usable JSON" },
	{ "{'hooks\\u0000x' :1}", "NUL" },
	{ "{'linux':[]}", "\"linux\" is not an object" },
	{ "{'hooks':{'createRuntime':{}}}", "not an array" },
	{ "{'hooks':{'createruntime':[]}}", "write \"createRuntime\"" },
	{ "{'annotations':{'fpgalease.request':1}}", "not plain text" },
	{ "{'annotations':{'fpgalease.request':'A=1\\u0000'}}", "not plain text" },
};

START_TEST(bad_specs_are_refused)
{
	AUTO_JSON json_object *spec = parse(refused[_i][0]);
	CLEANUP(wish_done) struct wish wish = { 0 };

	ck_assert(!spec || spec_check(spec, &err) < 0 ||
		  spec_read_wish(spec, true, &wish, &err) < 0);
	ck_assert_int_eq(err.code, FPGALEASE_USAGE);
	ck_assert_msg(strstr(err.message, refused[_i][1]), "%s", err.message);
}
END_TEST

static bool parses_with(size_t count, const char *opening, const char *closing)
{
	AUTO_FREE char *text = malloc(count * (strlen(opening) + strlen(closing)) + 16);
	char *at = stpcpy(text, "{'a':[");

	for (size_t i = 0; i < count; i++)
		at = stpcpy(at, opening);
	at = stpcpy(at, "0");
	for (size_t i = 0; i < count; i++)
		at = stpcpy(at, closing);
	stpcpy(at, "]}");

	AUTO_JSON json_object *document = parse(text);

	return document != NULL;
}

START_TEST(limits)
{
	ck_assert(parses_with(DOCUMENT_MAX_VALUES - 2, "0,", ""));
	ck_assert(!parses_with(DOCUMENT_MAX_VALUES, "0,", ""));
	ck_assert_ptr_nonnull(strstr(err.message, "more than 250000 values"));
	ck_assert(parses_with(DOCUMENT_MAX_DEPTH - 3, "[", "]"));
	ck_assert(!parses_with(DOCUMENT_MAX_DEPTH, "[", "]"));
	ck_assert_ptr_nonnull(strstr(err.message, "too deep"));
}
END_TEST

START_TEST(edits_touch_only_boards_and_can_be_repeated)
{
	AUTO_JSON json_object *spec = parse(
		"{'process':{'user':{'uid':4294967294,'gid':7},'env':['FPGALEASE_IP=x','FPGALEASE_"
		"IP2=y']},"
		"'hooks':{'createRuntime':[{'path':'/theirs'}]},'linux':{"
		"'devices':[{'type':'c','major':120,'minor':1},{'type':'c','major':120,'minor':2},{"
		"'type':'c','major':120,'minor':10},{'type':'c','major':120,'minor':3},"
		"{'type':'u','major':120,'minor':1},{'type':'b','major':120,'minor':1}],"
		"'resources':{'devices':[{'allow':true,'type':'c','major':120,'minor':1},{'allow':"
		"false,'type':'c','major':120,'minor':2},"
		"{'allow':true,'type':'c','major':120}]}}}");

	for (int round = 0; round < 2; round++) {
		ck_assert_int_eq(sample_edit(spec, &err), 0);
		assert_text(spec_nodes(spec),
			    "[{'type':'c','major':120,'minor':3},{'type':'b','major':120,'minor':1}"
			    ",{'type':'c','major':120,'minor':0"
			    ",'path':'/dev/fpga-120-0','fileMode':438,'uid':4294967294,'gid':7}]");
		assert_text(spec_rules(spec), "[{'allow':false,'type':'c','major':120,'minor':2},{'"
					      "allow':true,'type':'c','major':120},{'type':'c','"
					      "major':120,'minor':0,'allow':true,'access':'rwm'}]");
		assert_text(json_object_object_get(json_object_object_get(spec, "process"), "env"),
			    "['FPGALEASE_IP2=y','FPGALEASE_IP=GEMM']");
		assert_text(json_object_object_get(spec, "hooks"),
			    "{'createRuntime':[{'path':'/theirs'},{'path':'/program','args':["
			    "'fpgalease-runtime','hook','fence','/root','A'],"
			    "'env':['FPGALEASE_CONFIG=/file','FPGALEASE_ADDED_NODE=/dev/"
			    "fpga-120-0','FPGALEASE_ADDED_VARIABLE=FPGALEASE_IP']}]}");
	}
}
END_TEST

START_TEST(null_parts_are_made)
{
	AUTO_JSON json_object *spec = parse("{'hooks':null,'linux':{'devices':null}}");
	CLEANUP(wish_done) struct wish wish = { 0 };

	ck_assert(!spec_may_name_boards(spec));
	ck_assert_int_eq(sample_edit(spec, &err), 0);
	ck_assert_int_eq(spec_read_wish(spec, true, &wish, &err), 0);
	ck_assert(wish.wrapped && spec_may_name_boards(spec));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, command_lines_of_both_runtimes, 0, COUNT_OF(lines));
	tcase_add_test(tests, lease_names_never_change);
	tcase_add_loop_test(tests, lease_names_are_valid_and_distinct, 0, 30);
	tcase_add_test(tests, default_roots_equal_their_spelling);
	tcase_add_loop_test(tests, values_are_written_as_they_were_read, 0, COUNT_OF(kept));
	tcase_add_test(tests, file_as_windows_saves_it);
	tcase_add_loop_test(tests, bad_specs_are_refused, 0, COUNT_OF(refused));
	tcase_add_test(tests, limits);
	tcase_add_test(tests, edits_touch_only_boards_and_can_be_repeated);
	tcase_add_test(tests, null_parts_are_made);
}
