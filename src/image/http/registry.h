/* SPDX-License-Identifier: Apache-2.0 */
/* A repository in an OCI registry. The IP is the tag, and the image is the artifact's one layer. */
#pragma once

#include "image/http/download.h"
#include "image/http/registry_text.h"

struct registry {
	const char *repository; /* oci://HOST/NAME */
	struct download download;
};

/* `reference` is oci://HOST/NAME:TAG. */
struct artifact {
	char reference[PATH_MAX];
	struct layer layer;
};

ask_fn ask_registry;
/* As remote_locate(), but gives the artifact's reference. */
int registry_locate(const struct search *search, const char *repository, char reference[PATH_MAX],
		    struct error *err);

/* Release `ret` with registry_close(), after a failure too. */
int registry_open(const struct config *config, const char *repository,
		  const struct observer *observer, struct registry *ret, struct error *err);
void registry_close(struct registry *registry);
/* Gives FOUND, ABSENT, DOWN or -1. */
int registry_describe(const struct registry *registry, const char *tag, struct artifact *ret,
		      struct error *err);
/* Adds the tags that can be IP ids. Fails if the registry has no repository of that name. */
int registry_list_tags(const struct registry *registry, struct text_list *tags, struct error *err);
/* The key of the record that tells which cached image the layer has given. */
void registry_layer_key(const struct registry *registry, const struct layer *layer,
			const char *extension, char key[RECORD_KEY_SIZE]);
/* Fails with ip_trusted_keys set, since nothing that they could have signed lists the `subject`. */
int registry_check_unsigned(const struct config *config, const char *subject, struct error *err);
