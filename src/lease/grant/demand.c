/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/grant/demand.h"

#include "node/wanted.h"

struct demand *demand_load(struct session *session, const struct type_config *type)
{
	unsigned char bytes[DEMAND_MAX_ENCODED];
	ssize_t size =
		store_load_demand(session->store, type->name, bytes, sizeof(bytes), session->err);
	struct demand *demand = size < 0 ? NULL : demand_decode(bytes, size);

	if (size >= 0 && !demand)
		error_oom(session->err);
	return demand;
}

int demand_note(struct session *session, const struct type_config *type,
		const struct requested_image *image, size_t copies)
{
	struct demand *demand = demand_load(session, type);
	unsigned char bytes[DEMAND_MAX_ENCODED];

	if (!demand)
		return -1;
	demand_record(demand, text_hash(image->ip), copies);
	store_save_demand(session->store, type->name, bytes, demand_encode(demand, bytes));
	demand_free(demand);
	if (type->load_ahead && *wanted_image(image->wanted).ip)
		store_save_requested(session->store, type->name, image);
	session->may_load_ahead |= type->load_ahead;
	return 0;
}
