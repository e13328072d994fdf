/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reads a command line by the table of commands. The build generates that table from
 * src/commands/table/commands.py.
 */
#pragma once

#include "util/error.h"

struct call;

struct flag {
	const char *name;             /* without the dashes */
	const char *alias;            /* another name, which --help shows first, or NULL */
	const char *from_environment; /* the variable that has its default, or NULL */
	const char *value;            /* the value's name in --help; NULL if the flag takes none */
	const char *help;
	const char *const *excludes; /* flags that cannot be given with it; ends with NULL */
	bool repeats;
	bool own; /* the command handles it; other flags are passed to the library */
};

struct command {
	const char *name; /* one word such as "run", or two such as "ip list" */
	const char *section, *synopsis, *summary, *details;
	const struct flag *const *flags; /* ends with NULL */
	const struct flag *operand;      /* describes words that are not flags; one is required */
	bool executes;                   /* the first word that is not a flag starts a program */
	int failure_status;              /* if set, the exit status of every failure */
	/* If `act` is NULL, the library's operation of this name runs, and `show` prints it. */
	int (*act)(struct call *call);
	int (*show)(struct call *call, const struct fpgalease_result *result);
};

/* Each of these arrays ends with an entry whose name is NULL. */
extern const struct command commands[];
extern const struct flag global_flags[];

struct given {
	const struct flag *flag;
	const char *value; /* "true" for a flag that takes no value */
};

/* The strings in here point into argv. */
struct arguments {
	const struct command *command;
	const char *group; /* the first word of a two-word command, such as "ip" */
	struct given *given;
	size_t given_count;
	char *const *program;
	const char *config;
	bool json, help, version;
};

/*
 * argv leaves out the program's name, and ends with NULL. After a failure, *arguments still says
 * whether --json was given. Release it with arguments_done().
 */
int arguments_parse(char *const argv[], struct arguments *arguments, struct error *err);
void arguments_done(struct arguments *arguments);
/* The first value of a flag or operand, or NULL. */
const char *arguments_value(const struct arguments *arguments, const char *name);

/* Whether the command's name starts with the word `group`. */
bool command_in_group(const struct command *command, const char *group);
void help_print(FILE *out, const struct arguments *arguments);
