/* SPDX-License-Identifier: Apache-2.0 */
/* The same bytes as an image, and as the output of the SDK's tool. */
#include "aws/sdk.h"
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	SCOPED_MEMORY char *text = strndup((const char *)data, size);
	struct slot_state state;
	char agfi[AGFI_SIZE];

	if (!agfi_parse(&fake->host, (struct bytes){ data, size }, agfi) && !agfi_is_valid(agfi))
		abort();
	if (text && slot_state_parse(text, &state) &&
	    agfi_is_valid(state.image) != (state.status == SLOT_LOADED))
		abort();
	return 0;
}
