/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/operations.h"
#include "image/catalog.h"
#include "image/search/file_name.h"

#include <glob.h>
#include <string.h>

/* Where a gzipped file is unpacked for the plugins, which go by its name too. Else both are "". */
struct unpacked {
	char directory[64], path[PATH_MAX];
};

static int unpacked_prepare(struct unpacked *it, const char *file, struct error *err)
{
	const char *name = basename(file);

	if (!file_name_is_gzipped(name, ""))
		return 0;
	TEXT_COPY(it->directory, P_tmpdir "/fpgalease-XXXXXX");
	if (!mkdtemp(it->directory))
		return error_raise(err, REASON_FILE, "unpack it yourself",
				   "cannot unpack %s in " P_tmpdir ": %m", file);
	TEXT_FORMAT(it->path, "%s/%.*s", it->directory, (int)(strlen(name) - strlen(GZIP_SUFFIX)),
		    name);
	return 0;
}

static void unpacked_done(struct unpacked *it)
{
	if (!*it->path)
		return;
	unlink(it->path);
	rmdir(it->directory);
}

/* Asks every installed plugin, and every configured one, whether the file is of its format. */
static int identify(struct session *session, const char *path, const char *unpacked,
		    struct vendor_call *ret)
{
	const struct config *config = session->config;
	CLEANUP(globfree) glob_t plugins = { 0 };
	AUTO_FREE char *absolute = realpath(unpacked ? unpacked : path, NULL);
	char pattern[PATH_MAX];
	bool damaged = false, known = false;

	TEXT_FORMAT(pattern, "%s/*.so", config->plugin_dir);
	if (!absolute || glob(pattern, 0, NULL, &plugins) == GLOB_NOSPACE)
		return error_oom(session->err);
	for (size_t i = 0; i < config->type_count + plugins.gl_pathc; i++) {
		char *plugin = i < config->type_count ? config->types[i].plugin_path
						      : plugins.gl_pathv[i - config->type_count];
		struct type_config type = { .plugin = plugin,
					    .plugin_path = plugin,
					    .probe_timeout_ms = 60000 };

		struct vendor_call call = { VENDOR_IDENTIFY, &type, .image.path = absolute };

		vendor_run(session->vendor, &call, 1);
		vendor_rest(session->vendor);
		vendor_call_done(&call);
		call.type = NULL;
		if (call.status == FPGALEASE_PLUGIN_OK) {
			*ret = call;
			known = true;
		}
		/* If this plugin knew only the file's extension, another may know its contents. */
		if (call.status == FPGALEASE_PLUGIN_OK && (*call.identity || *call.target))
			return 0;
		if (!damaged && (call.status == FPGALEASE_PLUGIN_BAD_IMAGE ||
				 call.error.code == FPGALEASE_CANCELLED)) {
			*session->err = call.error;
			damaged = true;
		}
	}
	if (damaged)
		return error_prefix(session->err, "%s", path);
	if (known)
		return 0;
	return error_raise(session->err, REASON_UNFIT_IMAGE, "is it a bitstream?",
			   "%s is in no format that a plugin in %s knows", path,
			   config->plugin_dir);
}

int op_ip_inspect(struct session *session, const struct fpgalease_request *request,
		  json_object **ret)
{
	const char *path = request_text(request, "file");
	CLEANUP(unpacked_done) struct unpacked unpacked = { 0 };
	char sha256[SHA256_HEX_SIZE];
	struct vendor_call call;
	struct builder builder;

	if (request_require(request, "file", session->err) < 0 ||
	    unpacked_prepare(&unpacked, path, session->err) < 0)
		return -1;

	const char *copy = *unpacked.path ? unpacked.path : NULL;

	if (catalog_hash(&(struct catalog){ session->config, &session->observer }, path, copy,
			 sha256, session->err) < 0)
		return -1;
	session->vendor = vendor_new(session->config, NULL, false, &session->observer);
	if (!session->vendor)
		return error_oom(session->err);
	if (identify(session, path, copy, &call) < 0)
		return -1;

	json_object *root = builder_begin(&builder);

	put_text(&builder, root, "format", call.format);
	put_text(&builder, root, "identity", call.identity);
	put_text(&builder, root, "target", call.target);
	put_text(&builder, root, "sha256", sha256);
	return builder_finish(&builder, ret, session->err);
}
