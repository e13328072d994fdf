/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stands in for an executor's v2 device programs.
 *
 *   device-filter multi|override|exclusive CGROUP MAJOR:MINOR   attaches one that denies the device
 *   device-filter count|detach CGROUP NAME_PREFIX               prints how many there were
 */
#include "unit/cgroup/filter.h"
#include "util/text.h"

#include <linux/bpf.h>

static int obey(const char *verb, const char *cgroup, const char *subject)
{
	char *colon;
	unsigned int major = strtoul(subject, &colon, 10);
	uint32_t flags = text_equal(verb, "multi")      ? BPF_F_ALLOW_MULTI
			 : text_equal(verb, "override") ? BPF_F_ALLOW_OVERRIDE
							: 0;

	if (text_equal(verb, "count"))
		return filter_count(cgroup, subject);
	if (text_equal(verb, "detach"))
		return filter_detach(cgroup, subject);
	errno = EINVAL;
	return *colon == ':' ? filter_attach(cgroup, flags, major, strtoul(colon + 1, NULL, 10))
			     : -1;
}

int main(int argc, char **argv)
{
	int result = argc == 4 ? obey(argv[1], argv[2], argv[3]) : -1;

	if (result < 0)
		perror(argv[0]);
	else
		printf("%d\n", result);
	return result < 0;
}
