/* SPDX-License-Identifier: Apache-2.0 */
/* When an executor may start a container without a fence. */
#pragma once

#include "util/result.h"

/* Given the result of `status`. A disabled node goes on fencing while any lease has a board. */
static inline bool status_needs_fences(const struct fpgalease_result *status)
{
	FOR_EACH (lease, status, "leases")
		if (fpgalease_result_count(fpgalease_result_field(lease, "boards")))
			return true;
	return fpgalease_result_number(status, "enabled") != 0;
}
