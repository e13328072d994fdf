/* SPDX-License-Identifier: Apache-2.0 */
/* A repository on a web server or object store. */
#pragma once

#include "image/http/download.h"

#define REMOTE_SPELLINGS 3
#define REMOTE_KEY_FORMAT "address %s" /* of the record of a server's file */

/* These two take a registry as well. */
ask_fn ask_server;
/* Whether the server has the IP, and at which address. Downloads nothing, and tries only once. */
int remote_locate(const struct search *search, const char *repository, char address[PATH_MAX],
		  struct error *err);
/* Reads a directory's sums, and their signature if keys are set. FOUND even if there are none. */
int remote_read_sums_files(const struct config *config, struct download download,
			   const char *repository, const char *directory, struct sums_files *files,
			   struct error *err);

/* A server cannot be listed, so a type's directory is tried as written, in lower and upper case. */
size_t remote_spellings(const char *type, char spellings[REMOTE_SPELLINGS][TYPE_NAME_SIZE]);
/* The address of a file in the repository. `directory` may be "". */
int remote_address(const char *repository, const char *directory, const char *name,
		   char address[PATH_MAX], struct error *err);
