/* SPDX-License-Identifier: Apache-2.0 */
#include "openfpgaloader/output.h"
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_MEMORY char *text = strndup((const char *)data, size);
	char value[NAME_SIZE];
	struct fpga fpga;
	uint32_t usb_id;

	if (!text)
		return 0;
	if (output_find_fpga(text, 1, &fpga) > output_find_fpga(text, -1, &fpga))
		abort();
	if (output_look_up(text, "digilent", value))
		usb_id_parse(value, &usb_id);
	output_shows_sent(text, text, 0xc0ffee);
	output_shows_other_part(text, &usb_id);
	output_shows_done_low(text);
	return 0;
}
