/* SPDX-License-Identifier: Apache-2.0 */
/* DFL cards in a stand-in host's tree, and images for them. */
#pragma once

#include "unit/plugins/fake_host.h"

#define SHELL_ID "9346116d-a52d-5ca8-b06a-a9a389ef7c8d"
#define OTHER_SHELL_ID "69528db6-eb31-577a-8c36-68f9faa081f6"
#define DESIGN_ID "d8424dc4-a4a3-c413-f89e-433683f9040b"

#define BUS "sys/devices/pci0000:3a/0000:3a:00.0/"

/* Each returns its directory, relative to the root. */
const char *tree_function(struct fake_host *fake, const char *address, unsigned int device,
			  const char *driver);
const char *tree_port(struct fake_host *fake, const char *address, int number);
const char *tree_fme(struct fake_host *fake, const char *address, int number);
/* A D5005 with the FME 245:number and the port 244:number. Returns the port's directory. */
const char *tree_card(struct fake_host *fake, const char *address, int number);
void tree_set(struct fake_host *fake, const char *dir, const char *name, const char *value);

/* `more` is further members of afu-image, each followed by a comma. Returns the size. */
size_t gbs_make(uint8_t to[1024], const char *shell, const char *more, const char *payload);
