/* SPDX-License-Identifier: Apache-2.0 */
#include "common/bitstream.h"
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"

/* The build names one format's parser, so that a fuzzer spends all its time there. */
#ifndef PARSER
#define PARSER bitstream_parse
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	struct bitstream image = { .payload = { data, size } };

	if (PARSER(&fake->host, (struct bytes){ data, size }, &image))
		return 0;
	if (image.payload.data < data || image.payload.data + image.payload.size > data + size)
		abort();
	fake_set(fake, "part", "xc7a35t");
	bitstream_check_part_key(&fake->host, &image, "board");
	bitstream_may_be_zynqmp(&image);
	return 0;
}
