/* SPDX-License-Identifier: Apache-2.0 */
/* What the drivers xocl and xclmgmt show of a card in sysfs. A board is one user function. */
#pragma once

#include "common/settings.h"
#include "common/words.h"
#include "xclbin.h"

#define SHELL_NAME_SIZE 128
#define VENDOR_AMAZON 0x1d0f

struct card {
	const char *id;     /* the user function's PCI address */
	char dir[PATH_MAX]; /* and its directory */
};

int cards_discover(const struct fpgalease_host *host, const struct roots *roots);
/* FAILED if xocl does not have that function. */
int card_find(const struct fpgalease_host *host, const struct roots *roots, const char *id,
	      struct card *ret);

/* An attribute of a subdevice, such as "rom". False, with `value` empty, if there is none. */
bool card_read(const struct card *card, const char *subdevice, const char *name, char *value,
	       size_t size);
/* Gives the UUID of the loaded image, or "". */
int card_loaded(const struct fpgalease_host *host, const struct card *card, char uuid[UUID_SIZE]);
/* Waits for a reset to end, whoever began it. */
int card_wait_online(const struct fpgalease_host *host, const struct card *card);
/* FAILED if the card cannot take any image until an administrator has loaded its shell. */
int card_check_shell(const struct fpgalease_host *host, const struct card *card);
/* What a design has done to the card that only a reset undoes, or NULL. */
const char *card_fault(const struct card *card);
/* Whether the card has two FPGAs that are reset together, as the U30 does. */
bool card_shares_reset(const struct card *card);

/* BAD_IMAGE if the image was built for another shell. */
int card_check_fit(const struct fpgalease_host *host, const struct card *card,
		   const struct xclbin *image);
