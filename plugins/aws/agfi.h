/* SPDX-License-Identifier: Apache-2.0 */
/* AWS keeps the bitstreams itself, so an image is a text file that holds the global id of one. */
#pragma once

#include "common/bytes.h"

#define AGFI_SIZE 23 /* "agfi-", 17 hexadecimal digits and the NUL */

bool agfi_is_valid(const char *text);
/* UNSUPPORTED if the file starts with no AWS id, BAD_IMAGE if it holds anything but a global one.
 */
int agfi_parse(const struct fpgalease_host *host, struct bytes file, char ret[AGFI_SIZE]);
int agfi_read(const struct fpgalease_host *host, const char *path, char ret[AGFI_SIZE]);
