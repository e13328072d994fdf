/* SPDX-License-Identifier: Apache-2.0 */
/* The container of an XRT image. An .awsxclbin is one whose bitstream is the id of an AWS image. */
#pragma once

#include "common/bytes.h"
#include "common/words.h"

#define INTERFACE_LIMIT 16

struct xclbin {
	char uuid[UUID_SIZE];
	char platform[65];  /* or "" */
	uint64_t timestamp; /* of the shell, where shells have no interface ids */
	char interfaces[INTERFACE_LIMIT][UUID_SIZE];
	size_t interface_count;
	bool fabric; /* holds a design, and not only tables */
	bool aws;
	bool emulation;
};

/* UNSUPPORTED if it is no xclbin, BAD_IMAGE if it is a damaged one. */
int xclbin_parse(const struct fpgalease_host *host, struct bytes file, struct xclbin *ret);
int xclbin_read(const struct fpgalease_host *host, const char *path, struct xclbin *ret);
