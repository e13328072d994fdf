/* SPDX-License-Identifier: Apache-2.0 */
/* The FPGA of a system on a chip, as the kernel's FPGA manager shows it. */
#pragma once

#include "common/bitstream.h"
#include "common/settings.h"

struct soc {
	struct roots roots;
	const char *firmware_dir;
	const char *overlay_dir; /* or NULL */
};

enum fabric {
	FABRIC_ZYNQ,
	FABRIC_ZYNQMP,
	FABRIC_CYCLONE_V
};

struct manager {
	char id[128]; /* its platform device: fpgaN follows the order of probing */
	char name[64];
	char dir[PATH_MAX];
	enum fabric fabric;
};

int managers_discover(const struct fpgalease_host *host, const struct soc *soc);
int manager_find(const struct fpgalease_host *host, const struct soc *soc, const char *id,
		 struct manager *ret);
/* The directory of the device tree node of the region that it programs. False if there is none. */
bool manager_region(const struct soc *soc, const struct manager *manager, char ret[PATH_MAX]);
/* BAD_IMAGE if the image is for another part. */
int manager_check_fit(const struct fpgalease_host *host, const struct soc *soc,
		      const struct manager *manager, const struct bitstream *image);

int manager_load(const struct fpgalease_host *host, const struct soc *soc,
		 const struct manager *manager, const struct bitstream *image, const char *ip);
/* Loads the last image again. UNSUPPORTED if there is none. */
int manager_reload(const struct fpgalease_host *host, const struct soc *soc,
		   const struct manager *manager);
