/* SPDX-License-Identifier: Apache-2.0 */
#include "node/supply.h"

#include "lease/caller.h"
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

static int identify(struct session *session, struct supply *supply)
{
	CLEANUP(vendor_call_done)
	struct vendor_call call = { VENDOR_IDENTIFY, supply->type,
				    .image.path = supply->image.path };

	vendor_run(session->vendor, &call, 1);
	if (vendor_failed(&call)) {
		*session->err = call.error;
		return error_prefix(session->err, "%s",
				    *supply->file ? supply->file : supply->wanted);
	}
	TEXT_COPY(supply->identity, *call.identity ? call.identity : supply->image.ip);
	supply->ready = true;
	return 0;
}

static int obtain(struct session *session, struct supply *supply, bool at_once)
{
	const struct plugin_info *plugin = vendor_plugin(session->vendor, supply->type);

	if (!plugin)
		return error_set(session->err, FPGALEASE_VENDOR,
				 "the plugin of type %s does not work; run fpgalease doctor",
				 supply->type->name);

	struct image_name name = wanted_image(supply->wanted);
	struct image_query query = {
		.type = supply->type,
		.extensions = &plugin->extensions,
		.ip = *supply->file ? NULL : name.ip,
		.sha256 = *name.sha256 ? name.sha256 : NULL,
		.file = *supply->file ? supply->file : NULL,
		.reader = supply->as_reader ? &supply->reader : NULL,
		.download = plugin->operations & 1u << VENDOR_DOWNLOAD ? download : NULL,
		.download_data = &(struct download){ session, supply->type },
	};

	image_release(&supply->image);

	int result = at_once ? image_peek(session->config, &query, &session->observer,
					  &supply->image, session->err)
			     : image_get(session->config, &query, &session->observer,
					 &supply->image, session->err);

	return result == 0 ? identify(session, supply) : result;
}

struct supply *supply_peek(struct session *session, const struct type_config *type,
			   const char *wanted, const struct own_image *own)
{
	struct supply *supply = session->supplies;

	while (supply && (supply->type != type || !text_equal(supply->wanted, wanted)))
		supply = supply->next;
	if (supply)
		return supply;
	supply = calloc(1, sizeof(*supply));
	if (!supply) {
		error_oom(session->err);
		return NULL;
	}
	supply->type = type;
	supply->image.pin = -1;
	supply->next = session->supplies;
	session->supplies = supply;
	if (text_equal(wanted, WANTED_OWN_IMAGE)) {
		int as_root = caller_find_reader(session, own->user, own->account, &supply->reader);

		if (as_root < 0)
			return NULL;
		supply->as_reader = !as_root;
		TEXT_COPY(supply->file, own->file);
	}
	TEXT_COPY(supply->wanted, wanted);
	return obtain(session, supply, true) < 0 ? NULL : supply;
}

int supply_fetch(struct session *session, struct supply *supply, const struct lease *lease)
{
	int64_t began = clock_boot_us();

	if (!supply->ready && obtain(session, supply, false) < 0)
		return -1;
	if (supply->counted)
		return 0;
	supply->counted = true;
	session_count(session, "images", supply->type->name,
		      supply->image.fetched ? "fetched" : "cached", 1);
	if (supply->image.fetched)
		session_note(session, "fetch",
			     (struct note){ lease, NULL, supply->image.ip, supply->image.sha256,
					    true, (clock_boot_us() - began) / 1000.0 });
	return 0;
}

void supplies_drop(struct session *session)
{
	while (session->supplies) {
		AUTO_FREE struct supply *supply = session->supplies;

		session->supplies = supply->next;
		image_release(&supply->image);
		account_done(&supply->reader);
	}
}
