/* SPDX-License-Identifier: Apache-2.0 */
/*
 * getopt_long_only() reads both dialects: runc's -root=DIR, and crun's abbreviations and clusters.
 * Options that we do not know are left for the runtime to judge.
 */
#include "oci/invocation.h"

#include "util/text.h"

#include <getopt.h>
#include <string.h>

enum {
	OPERAND = 1,
	UNKNOWN = '?',
	SKIPPED = 256,
	ROOT,
	LOG,
	LOG_FORMAT,
	CGROUP_MANAGER,
	SYSTEMD_CGROUP,
	KEEPS_RUNNING,
};

static const struct option global_options[] = {
	{ "root", required_argument, NULL, ROOT },
	{ "log", required_argument, NULL, LOG },
	{ "log-format", required_argument, NULL, LOG_FORMAT },
	{ "cgroup-manager", required_argument, NULL, CGROUP_MANAGER },
	{ "log-level", required_argument, NULL, SKIPPED },
	{ "criu", required_argument, NULL, SKIPPED },
	{ "rootless", required_argument, NULL, SKIPPED },
	{ "debug", optional_argument, NULL, SKIPPED },
	{ "systemd-cgroup", optional_argument, NULL, SYSTEMD_CGROUP },
	{ 0 },
};

static const struct option launch_options[] = {
	{ "bundle", required_argument, NULL, 'b' },
	{ "config", required_argument, NULL, 'f' },
	{ "detach", optional_argument, NULL, 'd' },
	{ "d", optional_argument, NULL, 'd' },
	{ "console-socket", required_argument, NULL, SKIPPED },
	{ "pid-file", required_argument, NULL, SKIPPED },
	{ "pidfd-socket", required_argument, NULL, SKIPPED },
	{ "preserve-fds", required_argument, NULL, SKIPPED },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const struct option other_options[] = {
	{ "all", no_argument, NULL, SKIPPED },
	{ "leave-running", optional_argument, NULL, KEEPS_RUNNING },
	{ "pre-dump", optional_argument, NULL, KEEPS_RUNNING },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const struct option delete_options[] = {
	{ "force", optional_argument, NULL, SKIPPED },
	{ "regex", no_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const struct option update_options[] = {
	{ "resources", required_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const struct {
	const char *name;
	enum verb verb;
} verbs[] = {
	{ "create", VERB_CREATE }, { "run", VERB_RUN },       { "restore", VERB_RESTORE },
	{ "delete", VERB_DELETE }, { "update", VERB_UPDATE }, { "checkpoint", VERB_CHECKPOINT },
	{ "events", VERB_OTHER },  { "exec", VERB_OTHER },    { "features", VERB_OTHER },
	{ "help", VERB_OTHER },    { "kill", VERB_OTHER },    { "list", VERB_OTHER },
	{ "pause", VERB_OTHER },   { "ps", VERB_OTHER },      { "resume", VERB_OTHER },
	{ "spec", VERB_OTHER },    { "start", VERB_OTHER },   { "state", VERB_OTHER },
};

static bool find_verb(const char *word, enum verb *ret)
{
	for (size_t i = 0; i < COUNT_OF(verbs); i++) {
		if (text_equal(verbs[i].name, word)) {
			*ret = verbs[i].verb;
			return true;
		}
	}
	return false;
}

/* Returns the verb's index, or 0. */
static int parse_globals(int argc, char **argv, struct invocation *ret)
{
	int option, previous = 0;

	optind = 0;
	for (; (option = getopt_long_only(argc, argv, "-", global_options, NULL)) != -1;
	     previous = option) {
		if (option == ROOT)
			ret->root = optarg;
		if (option == LOG)
			ret->log = optarg;
		if (option == LOG_FORMAT)
			ret->log_is_json = text_equal(optarg, "json");
		if (option == CGROUP_MANAGER)
			ret->without_cgroups = text_equal(optarg, "disabled");
		ret->through_systemd |= option == SYSTEMD_CGROUP;
		/*
		 * If the value of an unknown option were taken for the verb, a create would pass
		 * without a fence.
		 */
		if (option == OPERAND && (find_verb(optarg, &ret->verb) || previous != UNKNOWN))
			return optind - 1;
	}
	return optind < argc && find_verb(argv[optind], &ret->verb) ? optind : 0;
}

static bool is_true(const char *value)
{
	return !value || (*value && strchr("1tT", *value));
}

/* `argv` starts at the verb, which is word `offset` of the whole line. */
static void parse_verb(int argc, char **argv, int offset, struct invocation *ret)
{
	bool launches = ret->verb == VERB_CREATE || ret->verb == VERB_RUN;
	bool updates = ret->verb == VERB_UPDATE;
	bool deletes = ret->verb == VERB_DELETE;
	const char *letters = launches ? "-b:f:d" : updates ? "-r:" : deletes ? "-fr" : "-";
	const struct option *options = launches  ? launch_options
				       : updates ? update_options
				       : deletes ? delete_options
						 : other_options;
	int option, previous = 0;
	bool sure = false;

	optind = 0;
	for (; (option = getopt_long_only(argc, argv, letters, options, NULL)) != -1;
	     previous = option) {
		/*
		 * A word after an unknown option may be its value, so it counts as the id only if
		 * no other word does.
		 */
		if (option == OPERAND && !sure) {
			ret->id = optarg;
			sure = previous != UNKNOWN;
		}
		if (option == 'b')
			ret->bundle = optarg;
		if (option == 'f' && launches)
			ret->config = optarg;
		if (option == 'd')
			ret->detach = is_true(optarg);
		if (option == 'h')
			ret->verb = VERB_OTHER;
		if (option == KEEPS_RUNNING && ret->verb == VERB_CHECKPOINT && is_true(optarg))
			ret->verb = VERB_OTHER;
		if (option == 'r' && deletes)
			ret->id_is_pattern = true;
		if (option == 'r' && updates) {
			ret->resources = optarg;
			ret->resources_at = offset + optind - 1;
		}
	}
	if (optind < argc)
		ret->id = argv[argc - 1];
}

void invocation_parse(int argc, char **argv, struct invocation *ret)
{
	*ret = (struct invocation){ .argv = argv };
	opterr = 0;

	int at = argc > 1 ? parse_globals(argc, argv, ret) : 0;

	if (at)
		parse_verb(argc - at, argv + at, at, ret);
	if (!ret->id)
		ret->verb = VERB_OTHER;
}
