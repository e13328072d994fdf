/* SPDX-License-Identifier: Apache-2.0 */
/* Which image is wanted. */
#pragma once

#include "config/config.h"
#include "util/account.h"

/*
 * A plugin's own source of images, which is asked before the repositories. It writes `path` and
 * returns 0, returns 1 to leave the IP to the repositories, or fails.
 */
typedef int image_download_fn(void *data, const char *ip, const char *path, struct error *err);

struct image_query {
	const struct type_config *type;
	const struct text_list *extensions; /* the plugin's, in order of preference */
	const char *ip;                     /* a valid id, or NULL with `file` */
	/* 12 to 64 lower-case hex digits that the image's digest must begin with, or NULL */
	const char *sha256;
	const char *file;             /* a user's own image */
	const struct account *reader; /* whose rights `file` is read with; NULL: ours */
	image_download_fn *download;  /* or NULL */
	void *download_data;
};
