/* SPDX-License-Identifier: Apache-2.0 */
/* The type's settings. */
#pragma once

#include "common/settings.h"

#define NAME_SIZE 64
#define XVC_LIMIT 64
#define XVC_ID_SIZE 24

#define LOADER_KEYS                                                                                \
	"board", "cable", "usb_id", "usb_product", "xvc", "part", "chain_index", "frequency",      \
		"probe_firmware", "tool"

struct loader {
	struct roots roots;
	const char *tool;
	/* NULL where not set. */
	const char *board, *cable, *usb_product, *probe_firmware;
	uint32_t usb_id;                  /* vendor << 16 | product, or 0 */
	uint64_t frequency;               /* or 0 */
	int chain_index;                  /* or -1 */
	char xvc[XVC_LIMIT][XVC_ID_SIZE]; /* ADDRESS:PORT */
	size_t xvc_count;
};

int loader_configure(const struct fpgalease_host *host, struct loader *ret);
/* From "0403:6010", with or without 0x. */
bool usb_id_parse(const char *text, uint32_t *ret);
/*
 * Whether the text can name a board or a cable. The tool must not be able to take it for an option.
 */
bool loader_is_name(const char *text);
