/* SPDX-License-Identifier: Apache-2.0 */
/* The paths by which people know a serial port. */
#pragma once

#include "util/device.h"
#include "util/text.h"

/*
 * Adds to `ret` the paths of the node other than its own: `console` if that leads to it, and for a
 * serial port the kernel's name and udev's links in serial/by-id and serial/by-path. False when out
 * of memory.
 */
bool links_list(const struct node *node, const char *console, struct text_list *ret);
/* Replaces the path of a serial port with its link in serial/by-id, if it has one. */
void links_prefer_stable(char path[NODE_PATH_SIZE]);
