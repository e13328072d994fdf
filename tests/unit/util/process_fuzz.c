/* SPDX-License-Identifier: Apache-2.0 */
/* The input is the name that a process gives itself, which must not change who it is taken for. */
#include "support/fuzz.h"
#include "util/process.h"

#include <assert.h>
#include <string.h>
#include <sys/prctl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct process self;
	char name[16] = "";

	if (!self.pid && !process_find(getpid(), &self))
		abort();
	memcpy(name, data, size < sizeof(name) ? size : sizeof(name) - 1);
	if (prctl(PR_SET_NAME, name) < 0)
		abort();
	assert(process_belongs_to(&self, getuid()) && !process_belongs_to(&self, getuid() + 1));
	return 0;
}
