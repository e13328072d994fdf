/* SPDX-License-Identifier: Apache-2.0 */
/* In a parsed word a placeholder is one control byte, which the text itself may not hold. */
#include "template.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-"
#define FIRST_MARK 1

static const char *const names[PLACEHOLDER_COUNT] = { "board", "device", "ip", "image", "sha256" };

struct parser {
	const char *in;
	char *out;
	struct command_template command;
	char *problem;
};

__attribute__((format(printf, 2, 3))) static bool reject(struct parser *parser, const char *format,
							 ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(parser->problem, TEMPLATE_PROBLEM_SIZE, format, arguments);
	va_end(arguments);
	return false;
}

/* Braces around anything but a name are text, as in awk, Tcl and JSON; so is a script's ${NAME}. */
static bool parse_brace(struct parser *parser, bool after_dollar)
{
	const char *name = parser->in + 1;
	size_t length = strspn(name, NAME_CHARACTERS);
	bool named = length > 0 && name[length] == '}';

	for (size_t i = 0; i < PLACEHOLDER_COUNT; i++) {
		if (strncmp(name, names[i], strlen(names[i])) != 0 || name[strlen(names[i])] != '}')
			continue;
		if (parser->command.count == 0)
			return reject(parser, "the tool's name holds {%s}; name one fixed tool",
				      names[i]);
		parser->command.uses[i] = true;
		*parser->out++ = FIRST_MARK + i;
		parser->in = name + strlen(names[i]) + 1;
		return true;
	}
	if (named && !after_dollar)
		return reject(parser,
			      "{%.*s} is not a placeholder; use {board}, {device}, {ip}, {image} "
			      "or {sha256}, "
			      "or write \\{ for a brace",
			      length < 64 ? (int)length : 64, name);
	*parser->out++ = *parser->in++;
	return true;
}

static bool is_escape(const char *at, char quote)
{
	if (at[0] != '\\' || !at[1])
		return false;
	return !quote || at[1] == '{' || (quote == '"' && strchr("\"\\", at[1]));
}

static bool parse_word(struct parser *parser)
{
	const char *start = parser->out;
	char quote = 0;

	for (char c; (c = *parser->in) && (quote || !strchr(BLANKS, c));) {
		if (is_escape(parser->in, quote)) {
			*parser->out++ = parser->in[1];
			parser->in += 2;
		} else if (quote ? c == quote : c == '"' || c == '\'') {
			quote = quote ? 0 : c;
			parser->in++;
		} else if (c != '{') {
			*parser->out++ = *parser->in++;
		} else if (!parse_brace(parser, parser->out > start && parser->out[-1] == '$')) {
			return false;
		}
	}
	if (quote)
		return reject(parser, "a %c is never closed; close it, or write \\%c", quote,
			      quote);
	*parser->out++ = '\0';
	parser->command.count++;
	return true;
}

/* Passed on as an argument, `| tee log` or `&& reset` would silently not happen. */
static bool is_shell_operator(const char *word, size_t length)
{
	return strspn(word, "|&;<>12") >= length && strspn(word, "12") < length;
}

static bool parse_words(struct parser *parser)
{
	for (const char *at = parser->in; *at; at++)
		if ((unsigned char)*at < ' ' && *at != '\t')
			return reject(parser, "the command holds a control character; remove it");
	while (*(parser->in += strspn(parser->in, BLANKS))) {
		size_t length = strcspn(parser->in, BLANKS);

		if (is_shell_operator(parser->in, length))
			return reject(
				parser,
				"%.*s means nothing here, since no shell runs the command; put "
				"the steps in a script, or quote it to pass it to the tool",
				length < 8 ? (int)length : 8, parser->in);
		if (!parse_word(parser))
			return false;
	}
	if (parser->command.count == 0 || !*parser->command.words)
		return reject(parser, "the command is empty; name a tool");
	return true;
}

bool template_parse(const char *text, struct command_template *ret,
		    char problem[TEMPLATE_PROBLEM_SIZE])
{
	struct parser parser = { .in = text, .problem = problem };

	parser.out = parser.command.words = malloc(strlen(text) + 1);
	if (!parser.out)
		return reject(&parser, "out of memory");
	if (!parse_words(&parser)) {
		free(parser.command.words);
		return false;
	}
	*ret = parser.command;
	return true;
}

static const char *value_of(char byte, const char *const values[PLACEHOLDER_COUNT])
{
	bool mark = byte >= FIRST_MARK && byte < FIRST_MARK + PLACEHOLDER_COUNT;

	return mark ? values[byte - FIRST_MARK] : NULL;
}

const char **template_fill(const struct command_template *command,
			   const char *const values[PLACEHOLDER_COUNT])
{
	size_t size = (command->count + 1) * sizeof(char *);
	const char *in = command->words;

	for (size_t words = 0; words < command->count; words += !*in++)
		size += value_of(*in, values) ? strlen(value_of(*in, values)) : 1;
	const char **argv = malloc(size);

	if (!argv)
		return NULL;
	char *out = (char *)(argv + command->count + 1);

	in = command->words;
	for (size_t i = 0; i < command->count; i++) {
		argv[i] = out;
		do {
			const char *value = value_of(*in, values);

			out = value ? mempcpy(out, value, strlen(value)) : mempcpy(out, in, 1);
		} while (*in++);
	}
	argv[command->count] = NULL;
	return argv;
}
