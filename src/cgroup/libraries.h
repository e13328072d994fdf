/* SPDX-License-Identifier: Apache-2.0 */
/* libbpf is linked, so there is nothing to load. Delete this file with its last caller. */
#pragma once

#include "util/error.h"

static inline int libbpf_load(UNUSED struct error *err)
{
	return 0;
}
