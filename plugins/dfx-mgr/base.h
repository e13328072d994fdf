/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A base design as dfx-mgr keeps it: a directory with shell.json, and for each accelerator and slot
 * a directory NAME/NAME_slotN with an image, an overlay and accel.json. Functions that take the
 * host return a plugin status.
 */
#pragma once

#include "common/settings.h"

/* dfx-mgr loads into the first free slot that a package has an image for, so each slot gets a
 * package of its own. */
#define OWN_PACKAGE "fpgalease-"

struct base {
	struct roots roots;
	const char *dir, *tool;
};

/* devices.c */

/* Adds a board for each slot. Its handle is the slot's number. */
int base_add_slots(const struct fpgalease_host *host, const struct base *base);
/* BAD_IMAGE unless the accel.json in `dir` lists devices, since no others can be fenced. */
int base_check_devices(const struct fpgalease_host *host, const char *dir);

/* package.c */

/*
 * Writes what stands for an accelerator as its image: its name, and the size and time of each file.
 * UNSUPPORTED if the base has no such accelerator.
 */
int package_describe(const struct fpgalease_host *host, const struct base *base, const char *name,
		     const char *path);
/* Gives the directory that the image has for the slot. BAD_IMAGE if it has none, or has changed
 * since. */
int package_find(const struct fpgalease_host *host, const struct base *base,
		 const struct fpgalease_image *image, const char *slot, char ret[PATH_MAX]);
/* Makes the slot's own package a copy of that directory. */
int package_stage(const struct fpgalease_host *host, const struct base *base, const char *dir,
		  const char *slot);
