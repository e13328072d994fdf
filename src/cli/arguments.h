/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands accept, and a command line read against that. */
#pragma once

#include "util/error.h"

struct call;

struct flag {
	const char *name;  /* without the dashes */
	const char *value; /* as --help calls it; NULL for a switch */
	const char *help;
	bool repeats;
	bool own; /* the command acts on it; the others are the library's keys */
};

struct command {
	const char *name; /* one word, or a group's and its own */
	const char *synopsis, *summary, *details;
	const struct flag *const *flags; /* ends with NULL */
	const struct flag *operand;      /* what a bare word is; at least one is then needed */
	bool executes;                   /* the first bare word starts a program's arguments */
	int failure_status;              /* for every failure, in place of sysexits.h's */
	/* Without `act`, the operation of the same name is called and `show` words its result. */
	int (*act)(struct call *call);
	int (*show)(struct call *call, const struct fpgalease_result *result);
};

/* Each ends with a NULL name. */
extern const struct command commands[];
extern const struct flag global_flags[];

struct given {
	const struct flag *flag;
	const char *value; /* "true" for a switch */
};

/* Its text points into argv. */
struct arguments {
	const struct command *command;
	const char *group; /* "ip", until the rest of the name is known */
	struct given *given;
	size_t given_count;
	char *const *program;
	const char *config;
	bool json, help, version;
};

/*
 * argv is without the program's name, and ends with NULL. Even a failure fills in what it can, for
 * the sake of --json. Release *arguments with arguments_done().
 */
int arguments_parse(char *const argv[], struct arguments *arguments, struct error *err);
void arguments_done(struct arguments *arguments);
/* The first value of a flag or operand, or NULL. */
const char *arguments_value(const struct arguments *arguments, const char *name);

/* Whether the command's name starts with the word `group`. */
bool command_in_group(const struct command *command, const char *group);
void help_print(FILE *out, const struct arguments *arguments);
