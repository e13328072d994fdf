/* SPDX-License-Identifier: Apache-2.0 */
/* When an executor must fence a container, and when it cannot. */
#pragma once

#include "util/file.h"
#include "util/result.h"

#include <string.h>

/* Given the result of `status`. A disabled node goes on fencing while any lease has a board. */
static inline bool status_needs_fences(const struct fpgalease_result *status)
{
	FOR_EACH (lease, status, "leases")
		if (fpgalease_result_count(fpgalease_result_field(lease, "boards")))
			return true;
	return fpgalease_result_number(status, "enabled") != 0;
}

/* Root of a user namespace cannot change device rules. The host's namespace maps every uid. */
static inline bool is_in_user_namespace(void)
{
	char map[128];

	return file_read_small("/proc/self/uid_map", map, sizeof(map)) > 0 &&
	       !strstr(map, " 4294967295\n");
}
