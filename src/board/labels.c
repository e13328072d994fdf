/* SPDX-License-Identifier: Apache-2.0 */
#include "board/labels.h"

#include <string.h>
#include <strings.h>

#define LABEL_SIZE 64

/* One of a board's labels, or a condition on one. */
struct label {
	char key[LABEL_SIZE], value[ID_SIZE];
	enum {
		LABEL_PRESENT,
		LABEL_EQUAL,
		LABEL_UNEQUAL
	} test;
};

/* The text ends at a tab or a NUL. */
static bool parse(const char *text, struct label *ret)
{
	int length = strcspn(text, "!=\t");
	const char *value = text + length;

	ret->test = *value == '=' ? LABEL_EQUAL : *value == '!' ? LABEL_UNEQUAL : LABEL_PRESENT;
	if (ret->test == LABEL_UNEQUAL && *++value != '=')
		return false;
	value += ret->test != LABEL_PRESENT;
	return TEXT_FORMAT(ret->key, "%.*s", length, text) && text_is_id(ret->key) &&
	       TEXT_FORMAT(ret->value, "%.*s", (int)strcspn(value, "\t"), value);
}

int where_add(char where[WHERE_SIZE], const char *text, struct error *err)
{
	char printable[LABEL_SIZE + ID_SIZE + 2];
	struct label condition;

	TEXT_COPY(printable, text);
	text_make_printable(printable);
	if (!text_equal(printable, text) || !parse(text, &condition) || *condition.value == '=')
		return error_raise(err, REASON_ARGUMENT, "write LABEL, LABEL=VALUE or LABEL!=VALUE",
				   "--where \"%.80s\" is not valid", text);
	if (!text_append(where, WHERE_SIZE, "%s\t", text))
		return error_raise(err, REASON_TOO_LARGE, "give fewer",
				   "the conditions of --where take more than %d bytes together",
				   WHERE_SIZE - 1);
	return 0;
}

static const char *next_condition(const char *where)
{
	where += strcspn(where, "\t");
	return where + (*where != '\0');
}

void where_format(const char *where, char *text, size_t size)
{
	*text = '\0';
	for (; *where; where = next_condition(where))
		text_append(text, size, "%s%.*s", *text ? " and " : "", (int)strcspn(where, "\t"),
			    where);
}

static const struct text_list *labels_of(const struct session *session, const struct board *board)
{
	static const struct text_list none;
	const struct board_config *section = config_find_board(session->config, board->hardware.id);

	return section ? &section->labels : &none;
}

/* NULL if the board lacks the label. The file's `model` or `part` goes before the plugin's. */
static const char *value_of(const struct session *session, const struct board *board,
			    const char *key)
{
	const struct hardware *hardware = &board->hardware;
	size_t length = strlen(key);

	EACH (label, *labels_of(session, board))
		if (text_starts_with(*label, key) && strchr("=", (*label)[length]))
			return *label + length + ((*label)[length] == '=');
	if (text_equal(key, "id"))
		return *hardware->id ? hardware->id : NULL;
	if (text_equal(key, "name"))
		return board_name(session, board);
	if (text_equal(key, "model") && *hardware->model)
		return hardware->model;
	return text_equal(key, "part") && *hardware->part ? hardware->part : NULL;
}

bool board_fits(const struct session *session, const struct board *board, const char *where)
{
	struct label condition;

	for (; *where; where = next_condition(where)) {
		if (!parse(where, &condition))
			return false;

		const char *value = value_of(session, board, condition.key);
		bool holds = value && (condition.test == LABEL_PRESENT ||
				       strcasecmp(value, condition.value) == 0);

		if (holds == (condition.test == LABEL_UNEQUAL))
			return false;
	}
	return true;
}

const char *board_name(const struct session *session, const struct board *board)
{
	const struct board_config *section = config_find_board(session->config, board->hardware.id);

	return section ? section->name : NULL;
}

const char *board_name_or_id(const struct session *session, const struct board *board)
{
	return board_name(session, board) ?: board->hardware.id;
}

const char *board_id_by_name(const struct session *session, const char *name)
{
	if (!name || session_board(session, name))
		return name;
	EACH (section, session->config->boards) {
		if (!section->name || strcasecmp(section->name, name) != 0)
			continue;
		EACH (board, session->boards)
			if (strcasecmp(board->hardware.id, section->id) == 0)
				return board->hardware.id;
		return section->id;
	}
	return name;
}

void put_labels(struct builder *builder, json_object *parent, const struct session *session,
		const struct board *board)
{
	json_object *object = put_object(builder, parent, "labels");
	struct label label;

	EACH (text, *labels_of(session, board))
		if (parse(*text, &label))
			put_string(builder, object, label.key, label.value);
}
