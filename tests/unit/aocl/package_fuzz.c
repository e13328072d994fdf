/* SPDX-License-Identifier: Apache-2.0 */
/* The input is a board package's board_spec.xml and board_env.xml. */
#include "aocl/sdk.h"
#include "support/fuzz_files.h"
#include "unit/plugins/fake_host.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct sdk sdk;
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	char path[PATH_MAX];

	fuzz_write("hardware/other/board_spec.xml", data, size);
	fuzz_write("board_env.xml", data, size);
	fuzz_write("bringup/aocxs/a10.aocx", "", 0);

	/* A variant is taken only if the package names it. */
	if (sdk_check_variant(&fake->host, &sdk, fuzz_directory(), "A", "X", "a10") == 0)
		assert(memmem(data, size, " name=\"a10", 10));
	else
		assert(strstr(fake->message, "variant a10"));
	if (sdk_default_image(&sdk, fuzz_directory(), path))
		assert(memmem(data, size, " default=\"", 10) && memmem(data, size, "a10", 3));
	return 0;
}
