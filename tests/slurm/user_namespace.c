/* SPDX-License-Identifier: Apache-2.0 */
/* A SPANK plugin that moves each task into a user namespace, as Slurm 25.11 can. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <slurm/slurm.h>
#include <slurm/spank.h>
SPANK_PLUGIN(user_namespace, 1)
#pragma GCC visibility pop

int slurm_spank_task_init_privileged(spank_t spank, int count, char **arguments)
{
	(void)spank, (void)count, (void)arguments;
	if (unshare(CLONE_NEWUSER) < 0)
		return -1;

	int map = open("/proc/self/uid_map", O_WRONLY | O_CLOEXEC);

	return map < 0 || dprintf(map, "0 0 1") < 0 ? -1 : close(map);
}
