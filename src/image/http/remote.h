/* SPDX-License-Identifier: Apache-2.0 */
/* A repository on a web server or object store. */
#pragma once

#include "image/http/download.h"

#define REMOTE_SPELLINGS 3

/* A server cannot be listed, so a type's directory is tried as written, in lower and upper case. */
size_t remote_spellings(const char *type, char spellings[REMOTE_SPELLINGS][TYPE_NAME_SIZE]);
/* The address of a file in the repository. `directory` may be "". */
int remote_address(const char *repository, const char *directory, const char *name,
		   char address[PATH_MAX], struct error *err);
