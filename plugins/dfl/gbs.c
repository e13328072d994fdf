/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/gbs.h"

#include <json.h>
#include <string.h>

#define SIGNATURE "XeonFPGA\xb7GBSv001"
#define SIGNATURE_SIZE 16
#define JSON_OFFSET 20
#define MAGIC_NUMBER 0x1d1f8680
#define MAX_CLOCK_MHZ 1200

/* PACSign puts 1 KiB before the bitstream, which starts with this and the bitstream's length. */
#define SIGNED_MAGIC 0xb6eafd19
#define SIGNED_HEADER_SIZE 1024

#define damaged(host, name, what)                                                                  \
	bad_image(host, "%s is a damaged .gbs file: %s; copy or build it again", name, what)

static void release_json(struct json_object **object)
{
	json_object_put(*object);
}

static struct json_object *member(struct json_object *object, const char *name)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, name, &value);
	return value;
}

static bool read_uuid(struct json_object *value, char ret[UUID_SIZE])
{
	return json_object_is_type(value, json_type_string) &&
	       uuid_normalize(ret, json_object_get_string(value));
}

/* As OPAE reads it: a fraction is dropped, and a word such as "auto" leaves the clock alone. */
static bool read_clock(struct json_object *value, int *ret)
{
	double mhz = json_object_get_double(value);

	if (!(mhz <= MAX_CLOCK_MHZ))
		return false;
	*ret = mhz > 0 ? (int)mhz : 0;
	return true;
}

/* Returns what is wrong, or NULL. */
static const char *read_metadata(struct json_object *root, struct gbs *ret)
{
	struct json_object *image = member(root, "afu-image");
	struct json_object *clusters = member(image, "accelerator-clusters");
	struct json_object *cluster = json_object_is_type(clusters, json_type_array)
					      ? json_object_array_get_idx(clusters, 0)
					      : NULL;

	if (json_object_get_double(member(image, "magic-no")) != MAGIC_NUMBER)
		return "its afu-image has no magic-no of 488605312";
	if (!read_uuid(member(image, "interface-uuid"), ret->interface_id))
		return "its interface-uuid is missing or not a UUID";
	if (!read_uuid(member(cluster, "accelerator-type-uuid"), ret->accelerator_id))
		return "its accelerator-type-uuid is missing or not a UUID";
	if (!read_clock(member(image, "clock-frequency-high"), &ret->clock_high) ||
	    !read_clock(member(image, "clock-frequency-low"), &ret->clock_low))
		return "it asks for a clock above 1200 MHz";
	return NULL;
}

int gbs_parse_header(const struct fpgalease_host *host, const char *name, struct bytes file,
		     struct gbs *ret)
{
	char text[GBS_MAX_JSON + 1];
	struct bytes json;
	uint64_t length;

	if (file.size < 4 || !bytes_match(file, 0, SIGNATURE,
					  file.size < SIGNATURE_SIZE ? file.size : SIGNATURE_SIZE))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (!bytes_le(file, SIGNATURE_SIZE, 4, &length))
		return damaged(host, name, "it is cut off in its header");
	if (length > GBS_MAX_JSON)
		return damaged(host, name, "its metadata is longer than 8191 bytes");
	if (!bytes_slice(file, JSON_OFFSET, length, &json) ||
	    !bytes_rest(file, JSON_OFFSET + length, &ret->payload))
		return damaged(host, name, "it is cut off in its metadata");

	memcpy(text, json.data, json.size);
	text[json.size] = '\0';
	SCOPED(release_json) struct json_object *root = json_tokener_parse(text);
	const char *fault = root ? read_metadata(root, ret) : "its metadata is not JSON";
	return fault ? damaged(host, name, fault) : FPGALEASE_PLUGIN_OK;
}

/* Only a signed bitstream says how long it is. */
static bool is_cut_off(struct bytes payload)
{
	uint64_t magic, length;

	if (!bytes_le(payload, 0, 4, &magic) || magic != SIGNED_MAGIC)
		return payload.size == 0;
	return !bytes_le(payload, 4, 4, &length) || payload.size < SIGNED_HEADER_SIZE + length;
}

int gbs_parse(const struct fpgalease_host *host, const char *name, struct bytes file,
	      struct gbs *ret)
{
	int status = gbs_parse_header(host, name, file, ret);

	if (status)
		return status;
	if (is_cut_off(ret->payload))
		return damaged(host, name, "its bitstream is cut off");
	if (ret->payload.size > INT32_MAX)
		return damaged(host, name, "its bitstream is larger than 2 GiB");
	return FPGALEASE_PLUGIN_OK;
}

int gbs_check_fit(const struct fpgalease_host *host, const char *name, const struct gbs *gbs,
		  const struct card *card)
{
	char shell[UUID_SIZE];

	if (!card_interface_id(card, shell))
		return failed(
			host,
			"card %s shows no interface id, so it cannot be programmed from here; "
			"load the dfl-fme, dfl-fme-mgr, dfl-fme-br and dfl-fme-region drivers, "
			"or ask for no IP",
			card->pci.address);
	if (strcmp(shell, gbs->interface_id) != 0)
		return bad_image(
			host,
			"%s was built for interface %s, but card %s has interface %s; build "
			"it for that shell",
			name, gbs->interface_id, card->pci.address, shell);
	return FPGALEASE_PLUGIN_OK;
}
