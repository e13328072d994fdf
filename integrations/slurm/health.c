/* SPDX-License-Identifier: Apache-2.0 */
/* Slurm's HealthCheckProgram: drains the node before a job meets a shortage, and brings it back. */
#include "slurm/controller.h"
#include "slurm/upkeep.h"

#include <sysexits.h>

static int check(const char *config, struct error *err)
{
	CLEANUP(host_done) struct host host = { 0 };
	AUTO_RESULT struct fpgalease_result *status = NULL;

	if (host_open(&host, config, err) < 0)
		return -1;
	controller_init();
	if (host_call(&host, "status", NULL, &status, err) < 0) {
		upkeep_drain(&host, DRAIN_FOR_BOARDS, err->message);
		return -1;
	}
	upkeep_sweep(&host, status, 0);
	return upkeep_settle(&host, status, err);
}

int main(int argc, char **argv)
{
	struct error err;

	if (argc != 1 && (argc != 3 || !text_equal(argv[1], "--config"))) {
		fputs("usage: SLURMD_NODENAME=NODE slurm-health [--config FILE]\n", stderr);
		return EX_USAGE;
	}
	if (check(argc == 3 ? argv[2] : NULL, &err) == 0)
		return 0;
	fprintf(stderr, "fpgalease: %s\n", err.message);
	return fpgalease_exit_status(err.code);
}
