/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/registry.h"

#include "image/http/address.h"
#include "image/search/content.h"
#include "image/search/file_name.h"
#include "image/verify/digest.h"

#define MAX_DOCUMENT_BYTES ((size_t)4 << 20)
#define MAX_TAGS 10000
/* A registry says that a tag is missing if its kind is not named here, so indexes are too. */
#define MANIFEST_TYPES                                                                             \
	"application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "    \
	"application/vnd.docker.distribution.manifest.v2+json, "                                   \
	"application/vnd.docker.distribution.manifest.list.v2+json"

int registry_open(const struct config *config, const char *repository,
		  const struct observer *observer, struct registry *ret, struct error *err)
{
	*ret = (struct registry){ repository, { .observer = observer, .impatient = true } };
	return http_open(config, repository, &ret->download.http, err);
}

void registry_close(struct registry *registry)
{
	http_close(TAKE(registry->download.http));
}

static int address_in(const struct registry *registry, const char *path, const char *name,
		      char address[PATH_MAX], struct error *err)
{
	if (address_of(registry->repository, address) &&
	    text_append(address, PATH_MAX, "/%s%s", path, name))
		return 0;
	return error_raise(err, REASON_SETTING, "shorten it",
			   "an address in ip_repository is too long");
}

static int get_document(const struct registry *registry, const char *path, const char *name,
			const char *accept, struct blob *ret, struct error *err)
{
	struct download download = registry->download;
	char address[PATH_MAX];

	download.address = address;
	download.accept = accept;
	if (address_in(registry, path, name, address, err) < 0)
		return -1;
	return download_blob(&download, MAX_DOCUMENT_BYTES, ret, err);
}

int registry_describe(const struct registry *registry, const char *tag, struct artifact *ret,
		      struct error *err)
{
	struct blob manifest = { 0 };

	if (!registry_is_tag(tag))
		return ABSENT;
	TEXT_FORMAT(ret->reference, "%s:%s", registry->repository, tag);

	int result = get_document(registry, "manifests/", tag, MANIFEST_TYPES, &manifest, err);

	if (result == FOUND)
		result = registry_read_manifest(&manifest, ret->reference, &ret->layer, err);
	free(manifest.data);
	return result;
}

/* Asks for the tags after the last until no new ones come, as a registry may send them in pages. */
int registry_list_tags(const struct registry *registry, struct text_list *tags, struct error *err)
{
	while (tags->count <= MAX_TAGS) {
		CLEANUP(text_list_done) struct text_list page = { 0 };
		const char *last = tags->count ? tags->items[tags->count - 1] : "";
		struct blob text = { 0 };
		int result = get_document(registry, *last ? "tags/list?last=" : "tags/list", last,
					  NULL, &text, err);

		if (result == FOUND)
			result = registry_read_tags(&text, registry->repository, &page, err);
		free(text.data);
		if (result == ABSENT)
			return error_raise(
				err, REASON_REPOSITORY,
				"correct ip_repository, or push an image there with oras push",
				"the registry has no repository %s", registry->repository);
		if (result != FOUND)
			return -1;
		if (!page.count || text_list_has(tags, page.items[0]))
			return 0;
		EACH (tag, page)
			if (!text_list_add(tags, *tag))
				return error_oom(err);
	}
	return error_raise(err, REASON_REPOSITORY, "keep images in a repository of their own",
			   "%s has more than %d tags, which are too many to list",
			   registry->repository, MAX_TAGS);
}

void registry_layer_key(const struct registry *registry, const struct layer *layer,
			const char *extension, char key[RECORD_KEY_SIZE])
{
	text_format(key, RECORD_KEY_SIZE, "layer %s %s.%s%s", registry->repository, layer->sha256,
		    extension, file_name_is_gzipped(layer->title, extension) ? GZIP_SUFFIX : "");
}

int registry_check_unsigned(const struct config *config, const char *subject, struct error *err)
{
	if (!config->ip_trusted_keys.count)
		return 0;
	return error_raise(
		err, REASON_SIGNATURE,
		"keep signed images in a directory or on a web server, or unset ip_trusted_keys",
		"%s cannot be used: ip_trusted_keys demands a signed " SUMS_NAME
		", and a registry has none",
		subject);
}

/* An artifact whose file has another extension than the type's is not there for that type. */
static int find(const struct registry *registry, const struct image_query *query,
		struct artifact *artifact, const char **extension, struct error *err)
{
	int result = registry_describe(registry, query->ip, artifact, err);

	if (result != FOUND)
		return result;
	*extension = extension_among(artifact->layer.title, query->extensions);
	return *extension ? FOUND : ABSENT;
}

static int fetch(const struct registry *registry, const struct artifact *artifact,
		 struct incoming *incoming, struct record *record, struct image *image,
		 struct error *err)
{
	struct download download = registry->download;
	struct expected expected = { 0 };
	char address[PATH_MAX];

	download.address = address;
	download.impatient = false;
	TEXT_COPY(expected.sum.sha256, artifact->layer.sha256);
	incoming->gzipped = file_name_is_gzipped(artifact->layer.title, incoming->extension);
	if (address_in(registry, "blobs/sha256:", artifact->layer.sha256, address, err) < 0)
		return -1;

	int result = download_image(&download, &expected, false, record, incoming, err);

	if (result == ABSENT)
		return error_raise(err, REASON_REPOSITORY, "push it again",
				   "the registry lacks the layer of %s", artifact->reference);
	if (result != FOUND ||
	    expected_check(&expected, artifact->reference, "its manifest", incoming->sha256, err) <
		    0 ||
	    incoming_commit(incoming, record, image, err) < 0)
		return -1;
	TEXT_COPY(record->image, cache_name_of(image));
	record_write(incoming->shared->config, record);
	return FOUND;
}

/* Gives FOUND or -1. Types and tags that have the same layer share one download. */
static int take(const struct search *search, const struct registry *registry,
		const struct artifact *artifact, const char *extension, struct image *image,
		struct error *err)
{
	const struct config *config = search->config;
	const struct observer *observer = registry->download.observer;
	struct incoming incoming = { 0 };
	char key[RECORD_KEY_SIZE];
	struct shared_fetch shared;
	struct record record;

	registry_layer_key(registry, &artifact->layer, extension, key);
	if (registry_check_unsigned(config, artifact->reference, err) < 0 ||
	    content_check_size(config, artifact->reference, artifact->layer.size, err) < 0 ||
	    shared_fetch_begin(&shared, config, key, search->query->ip, observer, err) < 0)
		return -1;
	record_read(config, key, &record);

	int result = cache_recover(config, record.image, digest_file, observer, image, err);

	if (result == 1)
		result = incoming_begin(&incoming, &shared, search->query->ip, artifact->reference,
					extension, true, err) < 0
				 ? -1
				 : fetch(registry, artifact, &incoming, &record, image, err);
	incoming_done(&incoming);
	shared_fetch_end(&shared, result < 0 ? err : NULL);
	return result;
}

int ask_registry(const struct question *question, struct image *image, struct error *err)
{
	const struct search *search = question->search;
	CLEANUP(registry_close) struct registry registry = { 0 };
	struct artifact artifact;
	const char *extension;

	if (registry_open(search->config, question->place, question->shared->observer, &registry,
			  err) < 0)
		return -1;
	registry.download.impatient = question->has_fallback;

	int result = find(&registry, search->query, &artifact, &extension, err);

	if (result != FOUND)
		return result;
	/* Only the layer that the manifest names is right now, so no earlier copy may stand in. */
	question->record->image[0] = '\0';
	TEXT_COPY(question->record->source, artifact.reference);
	return take(search, &registry, &artifact, extension, image, err);
}

int registry_locate(const struct search *search, const char *repository, char reference[PATH_MAX],
		    struct error *err)
{
	CLEANUP(registry_close) struct registry registry = { 0 };
	struct artifact artifact;
	const char *extension;

	if (registry_open(search->config, repository, search->observer, &registry, err) < 0)
		return -1;

	int result = find(&registry, search->query, &artifact, &extension, err);

	if (result == FOUND)
		text_copy(reference, PATH_MAX, artifact.reference);
	return result;
}
