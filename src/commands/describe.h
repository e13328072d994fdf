/* SPDX-License-Identifier: Apache-2.0 */
/* Boards and leases as results show them. */
#pragma once

#include "node/session.h"
#include "util/builder.h"

/* Why the board is out of service. Only root is told what a failed health check printed. */
void describe_reason(const struct session *session, const struct board *board, char *text,
		     size_t size);
/* Adds the fields of BOARD to the object. */
void describe_board(struct builder *builder, json_object *object, const struct session *session,
		    const struct board *board);
/* LEASE, from session->boards. `env` is the plugins' part of the environment. */
int describe_lease(struct session *session, const struct lease *lease, const struct text_list *env,
		   json_object **ret);
/* In a transaction, or with no store at all: adds the fields of `status`. */
int describe_node(struct session *session, struct builder *builder);
