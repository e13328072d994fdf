/* SPDX-License-Identifier: Apache-2.0 */
/* The input is a driver's attribute: a device's numbers, a number or a UUID. */
#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"
#include "support/fuzz_files.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char text[64], uuid[UUID_SIZE], again[UUID_SIZE];
	unsigned int major, minor;
	uint64_t number;

	fuzz_write("dev", data, size);
	if (node_read_numbers(fuzz_directory(), &major, &minor) == 0)
		assert(major < 1 << 12 && minor < 1 << 20 && memchr(data, ':', size));
	if (sysfs_read(fuzz_directory(), "dev", text, sizeof(text)) < 0)
		return 0;
	assert(strlen(text) <= size);
	if (string_to_number(text, &number))
		assert(number == strtoull(text, NULL, string_after(text, "0x") ? 16 : 10));
	/* Identities are compared as text, so each has one spelling. */
	if (uuid_normalize(uuid, text) &&
	    (strspn(uuid, "0123456789abcdef-") != UUID_SIZE - 1 || !uuid_normalize(again, uuid) ||
	     strcmp(uuid, again) != 0))
		abort();
	return 0;
}
