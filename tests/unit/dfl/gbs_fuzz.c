/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/gbs.h"
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	struct gbs gbs;
	int status = gbs_parse(&fake->host, "x", (struct bytes){ data, size }, &gbs);

	if ((status == FPGALEASE_PLUGIN_BAD_IMAGE) != (*fake->message != '\0'))
		abort();
	if (!status && (gbs.payload.data + gbs.payload.size != data + size ||
			strlen(gbs.interface_id) != 36 || strlen(gbs.accelerator_id) != 36))
		abort();
	return 0;
}
