/* SPDX-License-Identifier: Apache-2.0 */
#include "node/images.h"

#include "node/discovery.h"
#include "node/history.h"
#include "node/wanted.h"
#include "util/clock.h"

struct download {
	struct session *session;
	const struct type_config *type;
};

static int download(void *data, const char *ip, const char *path, struct error *err)
{
	const struct download *from = data;
	CLEANUP(vendor_call_done)
	struct vendor_call call = { VENDOR_DOWNLOAD, from->type, .image = { path, ip } };

	vendor_run(from->session->vendor, &call, 1);
	if (vendor_failed(&call)) {
		*err = call.error;
		return -1;
	}
	return call.status == FPGALEASE_PLUGIN_UNSUPPORTED;
}

static int identify(struct session *session, struct needed_image *needed)
{
	CLEANUP(vendor_call_done)
	struct vendor_call call = { VENDOR_IDENTIFY, needed->type,
				    .image.path = needed->image.path };

	vendor_run(session->vendor, &call, 1);
	if (vendor_failed(&call)) {
		*session->err = call.error;
		return error_prefix(session->err, "%s",
				    *needed->file ? needed->file : needed->wanted);
	}
	TEXT_COPY(needed->identity, *call.identity ? call.identity : needed->image.ip);
	needed->ready = true;
	return 0;
}

static int obtain(struct session *session, struct needed_image *needed, bool at_once)
{
	const struct plugin_info *plugin = vendor_plugin(session->vendor, needed->type);

	if (!plugin)
		return error_raise(session->err, REASON_PLUGIN_FAULT, "run fpgalease doctor",
				   "the plugin of type %s does not work", needed->type->name);

	struct image_name name = wanted_image(needed->wanted);
	struct image_query query = {
		.type = needed->type,
		.extensions = &plugin->extensions,
		.ip = *needed->file ? NULL : name.ip,
		.sha256 = *name.sha256 ? name.sha256 : NULL,
		.file = *needed->file ? needed->file : NULL,
		.reader = needed->as_reader ? &needed->reader : NULL,
		.download = plugin->operations & 1u << VENDOR_DOWNLOAD ? download : NULL,
		.download_data = &(struct download){ session, needed->type },
	};

	image_release(&needed->image);

	int result = at_once ? image_peek(session->config, &query, &session->observer,
					  &needed->image, session->err)
			     : image_get(session->config, &query, &session->observer,
					 &needed->image, session->err);

	return result == 0 ? identify(session, needed) : result;
}

struct needed_image *images_find(const struct session *session, const struct type_config *type,
				 const char *wanted)
{
	struct needed_image *needed = session->images;

	while (needed && (needed->type != type || !text_equal(needed->wanted, wanted)))
		needed = needed->next;
	return needed;
}

struct needed_image *images_peek(struct session *session, const struct type_config *type,
				 const char *wanted, const struct own_image *own)
{
	struct needed_image *needed = images_find(session, type, wanted);

	if (needed)
		return needed;
	needed = calloc(1, sizeof(*needed));
	if (!needed) {
		error_oom(session->err);
		return NULL;
	}
	needed->type = type;
	needed->image.pin = -1;
	needed->next = session->images;
	session->images = needed;
	if (text_equal(wanted, WANTED_OWN_IMAGE)) {
		needed->as_reader = own->reader != NULL;
		if (own->reader && account_copy(own->reader, &needed->reader, session->err) < 0)
			return NULL;
		TEXT_COPY(needed->file, own->file);
	}
	TEXT_COPY(needed->wanted, wanted);
	return obtain(session, needed, true) < 0 ? NULL : needed;
}

int images_fetch(struct session *session, struct needed_image *needed, const struct lease *lease)
{
	int64_t began = clock_boot_us();

	if (!needed->ready) {
		discovery_forget(session);
		if (obtain(session, needed, false) < 0)
			return -1;
	}
	if (needed->counted)
		return 0;
	needed->counted = true;
	history_count(session, "images", needed->type->name,
		      needed->image.fetched ? "fetched" : "cached", 1);
	if (needed->image.fetched)
		history_note(session, "fetch",
			     (struct note){ lease, NULL, needed->image.ip, needed->image.sha256,
					    true, (clock_boot_us() - began) / 1000.0,
					    needed->image.sha256 });
	return 0;
}

void images_drop(struct session *session)
{
	while (session->images) {
		AUTO_FREE struct needed_image *needed = session->images;

		session->images = needed->next;
		image_release(&needed->image);
		account_done(&needed->reader);
	}
}
