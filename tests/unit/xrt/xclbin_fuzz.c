/* SPDX-License-Identifier: Apache-2.0 */
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"
#include "xrt/xclbin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	struct xclbin image;
	char again[UUID_SIZE];

	if (xclbin_parse(&fake->host, (struct bytes){ data, size }, &image))
		return 0;
	if (!uuid_normalize(again, image.uuid) || image.interface_count > INTERFACE_LIMIT)
		abort();
	return 0;
}
