/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Boards by name and by label. A request's conditions are one text in which a tab follows each
 * LABEL, LABEL=VALUE or LABEL!=VALUE. The store keeps that text.
 */
#pragma once

#include "node/session.h"

/* Checks one --where, and adds it. */
int where_add(char where[WHERE_SIZE], const char *text, struct error *err);
/* For people: "pmod=eth and camera". */
void where_format(const char *where, char *text, size_t size);
bool board_fits(const struct session *session, const struct board *board, const char *where);

/* NULL if it has none. */
const char *board_name(const struct session *session, const struct board *board);
/* What a message calls the board. */
const char *board_name_or_id(const struct session *session, const struct board *board);
/* The id of the board that has this name, or else `name` itself. An id goes before a name. */
const char *board_id_by_name(const struct session *session, const char *name);
/* Adds the labels that the file gives it to `parent`, as the object "labels". */
void put_labels(struct builder *builder, json_object *parent, const struct session *session,
		const struct board *board);
