/* SPDX-License-Identifier: Apache-2.0 */
/* Takes the place of v1.c in a build with -Dcgroup_v1=disabled, which needs no libcgroup. */
#include "cgroup/v1.h"

int v1_start(struct error *err)
{
	return error_raise(err, REASON_CGROUP,
			   "build it with -Dcgroup_v1=enabled, or use cgroup v2",
			   "this host controls devices with cgroup v1, and this fpgalease was "
			   "built without it");
}

bool v1_reaches(UNUSED const char *path)
{
	return false;
}

static int unsupported(void)
{
	errno = EOPNOTSUPP;
	return -1;
}

int v1_create(UNUSED const char *path)
{
	return unsupported();
}

int v1_enter(UNUSED const char *path)
{
	return unsupported();
}

int v1_remove(UNUSED const char *path)
{
	return unsupported();
}
