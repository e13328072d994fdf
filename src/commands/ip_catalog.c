/* SPDX-License-Identifier: Apache-2.0 */
/* ip add, ip rm, ip list and ip prune. They work without the store and the boards. */
#include "commands/operations.h"
#include "image/catalog.h"
#include "image/search/file_name.h"
#include "lease/bootstrap.h"
#include "lease/grant/demand.h"

struct plugin {
	struct vendor *vendor;
	const struct type_config *type;
};

/* The types that a request is about, with the extensions that their plugins name. */
struct scope {
	struct catalog catalog;
	struct catalog_type types[CONFIG_MAX_TYPES];
	struct plugin plugins[CONFIG_MAX_TYPES];
};

static int download(void *data, const char *ip, const char *path, struct error *err)
{
	const struct plugin *plugin = data;
	CLEANUP(vendor_call_done)
	struct vendor_call call = { VENDOR_DOWNLOAD, plugin->type, .image = { path, ip } };

	vendor_run(plugin->vendor, &call, 1);
	*err = call.error;
	return vendor_failed(&call) ? -1 : call.status == FPGALEASE_PLUGIN_UNSUPPORTED;
}

static int add_type(struct session *session, const struct type_config *type, struct scope *scope)
{
	CLEANUP(vendor_call_done) struct vendor_call call = { VENDOR_INIT, type };

	vendor_run(session->vendor, &call, 1);
	if (vendor_failed(&call)) {
		*session->err = call.error;
		return -1;
	}

	const struct plugin_info *info = vendor_plugin(session->vendor, type);
	size_t i = scope->catalog.type_count++;

	scope->plugins[i] = (struct plugin){ session->vendor, type };
	scope->types[i] =
		(struct catalog_type){ type, &info->extensions,
				       info->operations & 1u << VENDOR_DOWNLOAD ? download : NULL,
				       &scope->plugins[i] };
	return 0;
}

static int find_scope(struct session *session, const struct fpgalease_request *request,
		      struct scope *scope)
{
	const struct config *config = session->config;
	const struct type_config *only = NULL;

	if (find_requested_type(session, request, &only) < 0)
		return -1;
	if (!config->type_count)
		return error_raise(session->err, REASON_NO_TYPE, "see fpgalease init",
				   "%s has no [type.NAME], so no file is an image", config->path);
	session->vendor = vendor_new(config, NULL, false, &session->observer);
	if (!session->vendor)
		return error_oom(session->err);
	scope->catalog = (struct catalog){ config, &session->observer, scope->types };
	for (size_t i = 0; i < config->type_count; i++) {
		const struct type_config *type = &config->types[i];

		if ((only && type != only) || add_type(session, type, scope) == 0)
			continue;
		if (only || config->type_count == 1 || session->err->code == FPGALEASE_CANCELLED)
			return -1;
		session_log(session, LOG_WARNING, "type %s is left out: %s", type->name,
			    session->err->message);
	}
	vendor_rest(session->vendor);
	return scope->catalog.type_count ? 0 : -1;
}

int find_requested_type(struct session *session, const struct fpgalease_request *request,
			const struct type_config **ret)
{
	const char *name = request_text(request, "type");

	if (name && !(*ret = config_find_type(session->config, name)))
		return error_raise(session->err, REASON_NO_TYPE, "see fpgalease status",
				   "this node has no boards of type %.80s", name);
	return 0;
}

/* For load_ahead, a new image counts as a request. Without root there is no store to write to. */
static int note_as_request(struct session *session, const struct scope *scope,
			   const struct added *added)
{
	const struct type_config *types[CONFIG_MAX_TYPES];
	struct requested_image image = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < scope->catalog.type_count; i++)
		if (scope->types[i].type->load_ahead &&
		    extension_among(added->path, scope->types[i].extensions))
			types[count++] = scope->types[i].type;
	if (!count || session->read_only || !session->config->enabled)
		return 0;
	vendor_free(TAKE(session->vendor));
	if (bootstrap_if_due(session, CHECK_HEALTH_LATER) < 0 ||
	    session_begin(session, STORE_WRITE) < 0)
		return -1;
	TEXT_COPY(image.ip, added->ip);
	TEXT_COPY(image.wanted, added->ip);
	TEXT_COPY(image.sha256, added->sha256);
	while (count > 0)
		if (demand_note(session, types[--count], &image, 1) < 0)
			return session_end(session, -1);
	return session_end(session, 0);
}

int op_ip_add(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	struct addition addition = { .file = request_text(request, "file"),
				     .for_type = request_text(request, "type") != NULL };
	struct builder builder;
	struct scope scope;
	struct added added;

	if (request_require(request, "file", session->err) < 0 ||
	    request_id(request, "ip", &addition.ip, session->err) < 0 ||
	    request_switch(request, "force", &addition.force, session->err) < 0 ||
	    find_scope(session, request, &scope) < 0 ||
	    catalog_add(&scope.catalog, &addition, &added, session->err) < 0)
		return -1;
	if (note_as_request(session, &scope, &added) < 0)
		session_log(session, LOG_WARNING, "it will not be loaded ahead: %s",
			    session->err->message);

	json_object *root = builder_begin(&builder);

	put_text(&builder, root, "ip", added.ip);
	put_text(&builder, root, "path", added.path);
	put_text(&builder, root, "sha256", added.sha256);
	put_int(&builder, root, "size", added.size);
	return builder_finish(&builder, ret, session->err);
}

int op_ip_rm(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(catalog_entries_done) struct catalog_entries entries = { 0 };
	const char *ip = NULL;
	struct builder builder;
	struct scope scope;

	if (request_require(request, "ip", session->err) < 0 ||
	    request_id(request, "ip", &ip, session->err) < 0 ||
	    find_scope(session, request, &scope) < 0 ||
	    catalog_remove(&scope.catalog, ip, request_text(request, "type") != NULL, &entries,
			   session->err) < 0)
		return -1;

	json_object *root = builder_begin(&builder);

	put_text(&builder, root, "ip", ip);

	json_object *paths = put_list(&builder, root, "paths");

	EACH (entry, entries)
		put_text(&builder, paths, NULL, entry->source);
	return builder_finish(&builder, ret, session->err);
}

int op_ip_list(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(catalog_entries_done) struct catalog_entries entries = { 0 };
	struct builder builder;
	struct scope scope;

	if (find_scope(session, request, &scope) < 0 ||
	    catalog_list(&scope.catalog, &entries, session->err) < 0)
		return -1;

	json_object *list = put_list(&builder, builder_begin(&builder), "images");

	EACH (entry, entries) {
		json_object *object = put_object(&builder, list, NULL);

		put_text(&builder, object, "ip", entry->ip);
		put_text(&builder, object, "type", entry->type);
		put_text(&builder, object, "source", entry->source);
		if (entry->size < 0)
			put_null(&builder, object, "size");
		else
			put_int(&builder, object, "size", entry->size);
		put_text(&builder, object, "sha256", entry->sha256);
		put_bool(&builder, object, "cached", entry->cached);
	}
	return builder_finish(&builder, ret, session->err);
}

int op_ip_prune(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	struct removed removed;
	struct builder builder;
	bool all = false;

	if (request_switch(request, "all", &all, session->err) < 0 ||
	    catalog_prune(&(struct catalog){ session->config, &session->observer }, all, &removed,
			  session->err) < 0)
		return -1;

	json_object *root = builder_begin(&builder);

	put_int(&builder, root, "removed", removed.images);
	put_int(&builder, root, "bytes", removed.bytes);
	return builder_finish(&builder, ret, session->err);
}
