/* SPDX-License-Identifier: Apache-2.0 */
/* The input is a type's keys and values, a line each. */
#include "openfpgaloader/loader.h"
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	SCOPED_MEMORY char *text = strndup((const char *)data, size);
	struct loader loader;
	char *rest = text;

	for (int i = 0; rest && i < FAKE_LIMIT; i++) {
		const char *key = strsep(&rest, "\n");

		fake_set(fake, key, strsep(&rest, "\n"));
	}
	if (loader_configure(&fake->host, &loader)) {
		assert(*fake->message);
		return 0;
	}
	/* All of these become arguments of the tool, and none may read as an option. */
	assert(!loader.board || *loader.board != '-');
	assert(!loader.cable || *loader.cable != '-');
	assert(!loader.probe_firmware || *loader.probe_firmware == '/');
	assert(loader.chain_index >= -1 && loader.chain_index <= 31);
	for (size_t i = 0; i < loader.xvc_count; i++)
		assert(!loader.xvc[i][strspn(loader.xvc[i], "0123456789.:")] && !loader.cable);
	return 0;
}
