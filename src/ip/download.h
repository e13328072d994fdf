/* SPDX-License-Identifier: Apache-2.0 */
/* The three things that are asked of a server. Each gives FOUND, ABSENT, DOWN or -1. */
#pragma once

#include "ip/http.h"
#include "ip/intake.h"
#include "ip/proof.h"
#include "ip/search.h"

struct download {
	struct http *http;
	const char *address;
	const struct observer *observer;
	bool impatient; /* there is a copy to fall back on */
};

/* A small file, for the caller to free. */
int download_blob(const struct download *download, size_t limit, struct blob *ret,
		  struct error *err);
/* Only whether the file is there. `held` is NULL, or has the validators of a copy. */
int download_probe(const struct download *download, const struct record *held, struct error *err);

enum {
	UNCHANGED = 101
};

/*
 * An image, into `intake`, which it finishes. With `conditional` it may give UNCHANGED for the
 * validators in `record`; else it replaces them. DOWN means that no byte of it came.
 */
int download_image(const struct download *download, const struct proof *proof, bool conditional,
		   struct record *record, struct intake *intake, struct error *err);
