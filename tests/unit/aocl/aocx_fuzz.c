/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/aocx.h"
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	struct aocx aocx;
	struct gbs gbs;
	int status = aocx_parse(&fake->host, "x", (struct bytes){ data, size }, &aocx);

	if (!status)
		status = aocx_read_gbs(&fake->host, "x", &aocx, &gbs);
	if ((status == FPGALEASE_PLUGIN_BAD_IMAGE) != (*fake->message != '\0'))
		abort();
	return 0;
}
