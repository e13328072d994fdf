/* SPDX-License-Identifier: Apache-2.0 */
/* A command line from the configuration: split into words once, and filled in for each call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum placeholder {
	PLACEHOLDER_BOARD,
	PLACEHOLDER_DEVICE,
	PLACEHOLDER_IP,
	PLACEHOLDER_IMAGE,
	PLACEHOLDER_SHA256,
	PLACEHOLDER_COUNT,
};

struct command_template {
	char *words; /* one after another, each terminated; the first is the tool */
	size_t count;
	bool uses[PLACEHOLDER_COUNT];
};

#define TEMPLATE_PROBLEM_SIZE 256

/* On success the caller frees ret->words. Otherwise `problem` says what to correct. */
bool template_parse(const char *text, struct command_template *ret,
		    char problem[TEMPLATE_PROBLEM_SIZE]);
/* An argument vector in one block, for the caller to free; NULL when out of memory. */
const char **template_fill(const struct command_template *command,
			   const char *const values[PLACEHOLDER_COUNT]);
