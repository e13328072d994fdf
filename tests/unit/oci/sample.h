/* SPDX-License-Identifier: Apache-2.0 */
/* What the library would answer on a node whose board A is held, B free and C withheld. */
#pragma once

#include "oci/spec.h"

#define BOARD_A                                                                                    \
	"{'id':'A','devices':[{'kind':'c','major':120,'minor':0}],"                                \
	"'management_devices':[{'kind':'c','major':120,'minor':10}]}"
#define SAMPLE_LEASE "{'env':{'FPGALEASE_IP':'GEMM'},'boards':[" BOARD_A "]}"
#define SAMPLE_STATUS                                                                              \
	"{'boards':[" BOARD_A ",{'id':'B','devices':[{'kind':'c','major':120,'minor':1}]}],"       \
	"'withheld':[{'devices':[{'kind':'c','major':120,'minor':2}]}]}"

/* All of the wrapper's edits. A result is a json-c tree, whose parser also takes single quotes. */
static inline int sample_edit(json_object *spec, struct error *err)
{
	AUTO_RESULT struct fpgalease_result *lease = (void *)json_tokener_parse(SAMPLE_LEASE);
	AUTO_RESULT struct fpgalease_result *status = (void *)json_tokener_parse(SAMPLE_STATUS);
	char paths[STRIPPED_SIZE];

	if (spec_check(spec, err) < 0)
		return -1;
	spec_forget_lease(spec);
	spec_strip_boards(spec, status, lease, paths);
	if (spec_check_access(spec, lease, err) < 0 || spec_grant(spec, lease, err) < 0)
		return -1;
	return spec_add_fence(spec, &(struct fence_hook){ "/program", "/file", "/root" }, lease,
			      err);
}
