/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/arguments.h"

#include "util/suggest.h"
#include "util/text.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#define MAX_WORDS 4096 /* not counting the arguments of a program that we execute */
#define NAME_SIZE 64
#define MAX_FLAGS 64   /* of one command, with the global ones */
#define FIRST_FLAG 256 /* getopt_long() returns this plus a flag's index */

/* The flags that may be given, and the same in the form that getopt_long() takes. */
struct flag_table {
	const struct flag *flags[MAX_FLAGS];
	struct option options[MAX_FLAGS + 1];
	int count;
};

bool command_in_group(const struct command *command, const char *group)
{
	return text_starts_with(command->name, group) && command->name[strlen(group)] == ' ';
}

static const char *name_so_far(const struct arguments *arguments)
{
	return arguments->command ? arguments->command->name : arguments->group;
}

/* Sets the remedy of *err to the help that is worth reading. */
static int see_help(const struct arguments *arguments, struct error *err)
{
	const char *name = name_so_far(arguments);

	error_set_remedy(err, REMEDY("see 'fpgalease %s%s--help'", name ?: "", name ? " " : ""));
	return -1;
}

#define misuse(arguments, err, ...)                                                                \
	(error_record(err, REASON_ARGUMENT, NULL, __VA_ARGS__), see_help(arguments, err))

static int take_command(struct arguments *arguments, const char *word, struct error *err)
{
	char name[NAME_SIZE];
	struct suggestion suggestion = { .typed = name };

	TEXT_FORMAT(name, "%s%s%s", arguments->group ?: "", arguments->group ? " " : "", word);
	for (const struct command *command = commands; command->name; command++) {
		if (text_equal(command->name, name)) {
			arguments->command = command;
			return 0;
		}
		if (command_in_group(command, name)) {
			arguments->group = word;
			return 0;
		}
		suggestion_consider(&suggestion, command->name);
	}
	if (suggestion_is_close(&suggestion))
		return error_raise(err, REASON_ARGUMENT,
				   REMEDY("did you mean '%s'?", suggestion.nearest),
				   "there is no command '%s'", name);
	return misuse(arguments, err, "there is no command '%s'", name);
}

static int add_given(struct arguments *arguments, const struct flag *flag, const char *value,
		     struct error *err)
{
	struct given *given = APPEND(arguments->given, arguments->given_count);

	if (!given)
		return error_oom(err);
	*given = (struct given){ flag, value };
	return 0;
}

static int take_operand(struct arguments *arguments, const char *word, struct error *err)
{
	const struct flag *operand = arguments->command->operand;

	if (!operand || (!operand->repeats && arguments_value(arguments, operand->name)))
		return misuse(arguments, err, "unexpected argument '%.100s'", word);
	return add_given(arguments, operand, word, err);
}

static void add_flag(struct flag_table *table, const struct flag *flag, const char *name)
{
	assert(table->count < MAX_FLAGS);
	table->flags[table->count] = flag;
	table->options[table->count] =
		(struct option){ name, flag->value ? required_argument : no_argument, NULL,
				 FIRST_FLAG + table->count };
	table->count++;
}

static void list_flags(const struct command *command, struct flag_table *table)
{
	for (const struct flag *const *flag = command ? command->flags : NULL; flag && *flag;
	     flag++) {
		add_flag(table, *flag, (*flag)->name);
		if ((*flag)->alias)
			add_flag(table, *flag, (*flag)->alias);
	}
	for (const struct flag *flag = global_flags; flag->name; flag++)
		add_flag(table, flag, flag->name);
}

static int unknown_flag(const struct arguments *arguments, const struct flag_table *table,
			const char *word, const char *name, struct error *err)
{
	struct suggestion suggestion = { .typed = name };
	int shown = strnlen(word, NAME_SIZE) < strcspn(word, "=") ? NAME_SIZE : strcspn(word, "=");

	for (int i = 0; i < table->count; i++)
		suggestion_consider(&suggestion, table->options[i].name);
	if (suggestion_is_close(&suggestion))
		return error_raise(err, REASON_ARGUMENT,
				   REMEDY("did you mean --%s?", suggestion.nearest),
				   "there is no flag %.*s", shown, word);
	if (!arguments->command)
		return misuse(arguments, err, "there is no flag %.*s before the command", shown,
			      word);
	return misuse(arguments, err, "%s has no flag %.*s", arguments->command->name, shown, word);
}

/* Reads the flag in the word before *next, and moves *next past its value. */
static int take_flag(struct arguments *arguments, char *const **next, struct error *err)
{
	char *word = (*next)[-1], name[NAME_SIZE];
	struct flag_table table = { 0 };
	/* Hide a following flag from getopt_long(), which would take it for this one's value. */
	bool has_more = **next && !text_starts_with(**next, "--");
	char *const words[] = { "fpgalease", word, has_more ? **next : NULL, NULL };

	TEXT_COPY(name, word + 1 + (word[1] == '-'));
	name[strcspn(name, "=")] = '\0';
	list_flags(arguments->command, &table);
	optind = 0;

	int found = getopt_long(2 + has_more, words, "+:", table.options, NULL);
	int index = (found < FIRST_FLAG ? optopt : found) - FIRST_FLAG;

	/* Abbreviations are refused, because a flag that is added later would break them. */
	if (index < 0 || !text_equal(table.options[index].name, name))
		return unknown_flag(arguments, &table, word, name, err);

	const struct flag *flag = table.flags[index];

	if (found == '?')
		return misuse(arguments, err, "--%s takes no value", name);
	if (found == ':')
		return misuse(arguments, err, "--%s needs a value, %s", name, flag->value);
	*next += optind - 2;

	const char *value = flag->value ? optarg : "true";
	const char *earlier = arguments_value(arguments, flag->name);

	if (earlier && !flag->repeats && !text_equal(earlier, value))
		return misuse(arguments, err, "--%s is given twice, with different values", name);
	return earlier && !flag->repeats ? 0 : add_given(arguments, flag, value, err);
}

static int take_words(char *const argv[], struct arguments *arguments, struct error *err)
{
	bool flags_ended = false;
	int status = 0;

	for (char *const *next = argv; *next && status == 0;) {
		const char *word = *next++;
		bool is_flag = !flags_ended && word[0] == '-' && word[1];

		if (next - argv > MAX_WORDS) {
			status = error_raise(err, REASON_TOO_LARGE, "give fewer",
					     "more than %d arguments", MAX_WORDS);
		} else if (is_flag && text_equal(word, "--")) {
			flags_ended = true;
		} else if (is_flag) {
			status = take_flag(arguments, &next, err);
		} else if (!arguments->command) {
			status = take_command(arguments, word, err);
		} else if (arguments->command->executes) {
			arguments->program = next - 1;
			break;
		} else {
			status = take_operand(arguments, word, err);
		}
		/* After an error, still look for --json, so that the error is printed as JSON. */
		for (; status < 0 && !flags_ended && *next && !text_equal(*next, "--"); next++)
			arguments->json |= text_equal(*next, "--json");
	}
	return status;
}

static int check_exclusions(const struct arguments *arguments, struct error *err)
{
	for (size_t i = 0; i < arguments->given_count; i++) {
		const struct flag *flag = arguments->given[i].flag;

		for (const char *const *other = flag->excludes; other && *other; other++)
			if (arguments_value(arguments, *other))
				return error_raise(err, REASON_ARGUMENT, "leave one out",
						   "--%s and --%s do not go together", flag->name,
						   *other);
	}
	return 0;
}

int arguments_parse(char *const argv[], struct arguments *arguments, struct error *err)
{
	*arguments = (struct arguments){ 0 };

	int status = take_words(argv, arguments, err);
	const struct command *command = arguments->command;

	arguments->config = arguments_value(arguments, "config");
	arguments->json |= arguments_value(arguments, "json") != NULL;
	arguments->help |= arguments_value(arguments, "help") != NULL;
	arguments->version = arguments_value(arguments, "version") != NULL;
	if (status < 0 || arguments->help || arguments->version)
		return status;
	if (arguments->config && !*arguments->config)
		return misuse(arguments, err, "--config names no file");
	if (!command)
		return misuse(arguments, err, "a command is missing");
	if (command->operand && !arguments_value(arguments, command->operand->name))
		return misuse(arguments, err, "%s needs its %s", command->name,
			      command->operand->value);
	return check_exclusions(arguments, err);
}

void arguments_done(struct arguments *arguments)
{
	free(arguments->given);
	*arguments = (struct arguments){ 0 };
}

const char *arguments_value(const struct arguments *arguments, const char *name)
{
	for (size_t i = 0; i < arguments->given_count; i++)
		if (text_equal(arguments->given[i].flag->name, name))
			return arguments->given[i].value;
	return NULL;
}
