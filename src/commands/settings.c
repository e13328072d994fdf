/* SPDX-License-Identifier: Apache-2.0 */
/* The part of the configuration that hooks need: the keys that config/table.c marks for it. */
#include "commands/operations.h"
#include "config/table.h"

static void put_keys(struct builder *builder, json_object *object, const struct key *keys,
		     const void *owner)
{
	for (const struct key *key = keys; key->name; key++) {
		if (key->in_settings && key->kind == FIELD_SWITCH)
			put_bool(builder, object, key->name, *(bool *)key_field(key, owner));
		if (key->in_settings && key->kind == FIELD_TEXT)
			put_text(builder, object, key->name, *(char **)key_field(key, owner));
	}
}

int op_settings(struct session *session, UNUSED const struct fpgalease_request *request,
		json_object **ret)
{
	const struct config *config = session->config;
	struct builder builder;
	json_object *root = builder_begin(&builder);

	put_text(&builder, root, "config", config->path);
	put_keys(&builder, root, fpga_keys, config);

	json_object *guards = put_list(&builder, root, "guard");

	EACH (guard, config->guard)
		put_text(&builder, guards, NULL, *guard);
	if (config->auto_guard != AUTO_GUARD_OFF)
		put_text(&builder, guards, NULL, "auto");
	put_keys(&builder, put_object(&builder, root, "oci"), oci_keys, config);

	json_object *types = put_list(&builder, root, "types");

	for (size_t i = 0; i < config->type_count; i++) {
		json_object *type = put_object(&builder, types, NULL);

		put_text(&builder, type, "name", config->types[i].name);
		put_keys(&builder, type, type_keys, &config->types[i]);
	}
	return builder_finish(&builder, ret, session->err);
}
