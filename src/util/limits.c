/* SPDX-License-Identifier: Apache-2.0 */
#include "util/limits.h"

#include <sched.h>

static const struct {
	int resource;
	rlim_t least;
} normal[LIMIT_COUNT] = {
	{ RLIMIT_AS, RLIM_INFINITY },     { RLIMIT_CPU, RLIM_INFINITY },
	{ RLIMIT_DATA, RLIM_INFINITY },   { RLIMIT_FSIZE, RLIM_INFINITY },
	{ RLIMIT_RTTIME, RLIM_INFINITY }, { RLIMIT_NOFILE, 1024 },
	{ RLIMIT_STACK, 8 << 20 },
};

static bool lift(int resource, rlim_t least, struct rlimit *was)
{
	if (getrlimit(resource, was) < 0)
		return false;

	struct rlimit wanted = { least, was->rlim_max > least ? was->rlim_max : least };

	if (was->rlim_cur >= least || setrlimit(resource, &wanted) == 0)
		return true;
	setrlimit(resource, &(struct rlimit){ was->rlim_max, was->rlim_max });
	return false;
}

bool limits_lift(struct limits *was)
{
	bool all = true;

	for (size_t i = 0; i < LIMIT_COUNT; i++)
		all &= lift(normal[i].resource, normal[i].least, &was->each[i]);
	return all;
}

int limits_restore(const struct limits *was)
{
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		if (setrlimit(normal[i].resource, &was->each[i]) < 0)
			return -1;
	return 0;
}

void limits_reset_priority(void)
{
	if (sched_getscheduler(0) == SCHED_IDLE)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	if (getpriority(PRIO_PROCESS, 0) > 0)
		setpriority(PRIO_PROCESS, 0, 0);
}
