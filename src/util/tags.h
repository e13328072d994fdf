/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A lease's tags, as one text in which a tab follows each KEY=VALUE. No key is there twice, and ""
 * is no tags. The store and the recovery files keep this text.
 */
#pragma once

#include "util/builder.h"

#define TAGS_SIZE 1025

/* Checks one KEY=VALUE of a request, and adds it. Fails if the key has another value already. */
int tags_add(char tags[TAGS_SIZE], const char *text, struct error *err);
/* Adds all of `newer`, whose values replace older ones. After a failure `tags` is unchanged. */
int tags_merge(char tags[TAGS_SIZE], const char *newer, struct error *err);
/* Whether `tags` has every key of `wanted`, with the same value. */
bool tags_include(const char *tags, const char *wanted);
/* Adds them to `parent` as the object "tags". */
void put_tags(struct builder *builder, json_object *parent, const char *tags);
