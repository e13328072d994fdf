/* SPDX-License-Identifier: Apache-2.0 */
/* config-dump FILE: prints what the library reads in a file. */
#include "describe.h"

#include <sysexits.h>

int main(int argc, char **argv)
{
	struct config *config;
	struct error err;

	if (argc != 2)
		return EX_USAGE;
	if (config_load(argv[1], false, &config, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return err.code == FPGALEASE_CONFIG ? EX_CONFIG : EX_SOFTWARE;
	}

	AUTO_FREE char *description = describe(config);

	fputs(description, stdout);
	config_free(config);
	return 0;
}
