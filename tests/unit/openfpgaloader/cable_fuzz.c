/* SPDX-License-Identifier: Apache-2.0 */
/* The input is the answer that was kept, and also the tool's lists of boards and cables. */
#include "openfpgaloader/cable.h"
#include "support/fuzz_files.h"
#include "unit/plugins/fake_host.h"

#include <assert.h>
#include <string.h>

static const char *listed;

static int list(IGNORED struct fake_host *fake, IGNORED const char *const argv[],
		IGNORED const char *const env[], const char **output, IGNORED const char **errors)
{
	*output = listed;
	return 0;
}

static bool same(const struct cable *a, const struct cable *b)
{
	return strcmp(a->name, b->name) == 0 && a->usb_id == b->usb_id &&
	       a->by_board == b->by_board;
}

static void try_settings(const struct loader *loader, const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	struct cable cable, again;

	fake->tool = list;
	fake->host.state_dir = fuzz_directory();
	fuzz_write("cable", data, size);
	if (cable_of_settings(&fake->host, loader, &cable)) {
		assert(*fake->message);
		return;
	}
	/* The name becomes an argument of the tool. */
	assert(loader_is_name(cable.name) && cable.usb_id);

	/* An answer that was of no use has left no trace. */
	if (*fake->runs) {
		fuzz_write("cable", "", 0);
		if (cable_of_settings(&fake->host, loader, &again) || !same(&cable, &again))
			abort();
	}
	fake->tool = NULL;
	if (cable_of_settings(&fake->host, loader, &again) || !same(&cable, &again))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct loader by_board = { .tool = "tool", .board = "arty" };
	static const struct loader by_cable = { .tool = "tool", .cable = "ft232" };
	SCOPED_MEMORY char *text = strndup((const char *)data, size);

	listed = text;
	try_settings(&by_board, data, size);
	try_settings(&by_cable, data, size);
	return 0;
}
