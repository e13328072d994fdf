/* SPDX-License-Identifier: Apache-2.0 */
/* An engine's JSON, read so that writing it back loses nothing. */
#pragma once

#include "util/builder.h"
#include "util/result.h"

#define DOCUMENT_MAX_BYTES (16 << 20)
#define DOCUMENT_MAX_VALUES 250000
#define DOCUMENT_MAX_DEPTH 128

/* `name` is for messages. The top must be an object; release it with json_object_put(). */
int document_parse(const char *name, const char *text, size_t size, json_object **ret,
		   struct error *err);
int document_read(const char *name, int fd, json_object **ret, struct error *err);
int document_load(const char *path, json_object **ret, struct error *err);

/* The text belongs to the document. NULL when out of memory. */
const char *document_text(json_object *document);
/* Replaces the file in one step, keeping its owner and mode. */
int document_save(const char *path, json_object *document, struct error *err);

/* These take NULL, and a value of another type, as absent. */
json_object *document_field(json_object *object, const char *key, enum json_type type);
const char *document_string(json_object *object, const char *key);
size_t document_count(json_object *list);
/* NULL unless it is a string without a NUL. */
const char *document_as_string(json_object *value);

/* Runs the statement that follows with `item` set to each item of a list, which may be NULL. */
#define FOR_EACH_ITEM(item, list)                                                                  \
	for (json_object *item##_list = (list), *(item) = NULL; item##_list; item##_list = NULL)   \
		for (size_t item##_index = 0;                                                      \
		     item##_index < document_count(item##_list) &&                                 \
		     ((item) = json_object_array_get_idx(item##_list, item##_index), true);        \
		     item##_index++)
