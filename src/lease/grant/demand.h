/* SPDX-License-Identifier: Apache-2.0 */
/* Each type's record of what has been asked for. All of this happens in a transaction. */
#pragma once

#include "node/session.h"
#include "placement/demand.h"

/* NULL after an error. Release it with demand_free(). */
struct demand *demand_load(struct session *session, const struct type_config *type);
/*
 * Notes a request. `copies` is as for demand_record(). A user's own image, whose `wanted` names no
 * IP, is never loaded ahead.
 */
int demand_note(struct session *session, const struct type_config *type,
		const struct requested_image *image, size_t copies);
