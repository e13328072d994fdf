/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/download.h"

#include "image/http/remote_version.h"
#include "image/http/retry.h"
#include "image/search/content.h"

#include <inttypes.h>
#include <string.h>

#define MAX_UNSETTLED 4 /* downloads of a file that differs every time */

struct blob_sink {
	const char *address;
	size_t limit;
	struct blob blob;
};

struct image_sink {
	const struct download *download;
	const struct expected *expected;
	struct incoming *incoming;
	struct record part;                /* what the bytes so far are the beginning of */
	const struct record *held;         /* the copy that we have; or NULL */
	char last_sha256[SHA256_HEX_SIZE]; /* of that copy, or of the try before */
	unsigned int unsettled;
	bool begun; /* the server has shown a version that is not known to be ours */
	bool resumed, start_over;
};

static struct http_request request_for(const struct download *download)
{
	return (struct http_request){ .address = download->address,
				      .accept = download->accept,
				      .observer = download->observer,
				      .impatient = download->impatient };
}

static int unexpected_status(const char *address, const struct http_reply *reply, struct error *err)
{
	return error_raise(
		err, REASON_REPOSITORY, "check it and any proxy",
		"cannot fetch %s: the server answered %ld, which fits no request of ours", address,
		reply->status);
}

static int write_blob(void *data, const char *bytes, size_t size, struct error *err)
{
	struct blob_sink *sink = data;

	if (sink->blob.size + size > sink->limit)
		return error_raise(err, REASON_CHECKSUM, "check that it is the right file",
				   "%s is larger than %zu bytes", sink->address, sink->limit);

	char *grown = realloc(sink->blob.data, sink->blob.size + size + 1);

	if (!grown)
		return error_oom(err);
	sink->blob.data = grown;
	memcpy(grown + sink->blob.size, bytes, size);
	sink->blob.size += size;
	return 0;
}

static int begin_blob(void *data, UNUSED const struct http_reply *reply, struct error *err)
{
	((struct blob_sink *)data)->blob.size = 0;
	return write_blob(data, "", 0, err);
}

int download_blob(const struct download *download, size_t limit, struct blob *ret,
		  struct error *err)
{
	struct blob_sink sink = { .address = download->address, .limit = limit };
	struct http_request request = request_for(download);
	struct http_reply reply;

	request.begin = begin_blob;
	request.write = write_blob;
	request.data = &sink;

	int result = retry_get(download->http, &request, &reply, err);

	if (result == FOUND && reply.status != 200)
		result = unexpected_status(download->address, &reply, err);
	if (result == FOUND)
		result = content_check_not_page(sink.blob.data, sink.blob.size, download->address,
						err);
	if (result == FOUND)
		*ret = sink.blob;
	else
		free(sink.blob.data);
	return result;
}

static void make_conditional(struct http_request *request, const struct record *held)
{
	request->etag = held && remote_version_has_strong_etag(held) ? held->version : NULL;
	request->etag_redirect = held ? held->redirect : "";
}

/* Gets the head of the answer. `held` is NULL, or the version that we have. */
static int look(const struct download *download, const struct record *held,
		struct http_reply *reply, struct error *err)
{
	struct http_request request = request_for(download);

	make_conditional(&request, held);
	/* A server that sends no ETag may know no ranges either, and would send the whole file. */
	request.head = held && !request.etag;
	if (request.head) {
		int result = http_get(download->http, &request, reply, err);

		if (result < 0 || (result == HTTP_ANSWERED && reply->status == 200))
			return result < 0 ? -1 : FOUND;
	}
	/* HEAD is not enough: an address that was signed for GET refuses it. */
	request.head = false;
	TEXT_COPY(request.range, "0-0");

	int result = retry_get(download->http, &request, reply, err);

	/* An empty file has no byte 0. */
	return result < 0 && reply->status == 416 ? FOUND : result;
}

int download_probe(const struct download *download, struct error *err)
{
	struct http_reply reply;

	return look(download, NULL, &reply, err);
}

int download_check(const struct download *download, const struct record *held, struct error *err)
{
	struct http_reply reply;
	int result = look(download, held, &reply, err);

	return result == FOUND && reply.status != 416 && !remote_version_differs(held, &reply)
		       ? UNCHANGED
		       : result;
}

static bool has_sum(const struct image_sink *sink)
{
	return *sink->expected->sum.sha256;
}

/*
 * A download is resumed only where a mix of two versions would be noticed: by the digest in the
 * sums, or by the version that the server states for an address that is not redirected.
 */
static bool can_resume(const struct image_sink *sink)
{
	const struct record *part = &sink->part;

	return sink->incoming->size > 0 && !sink->start_over &&
	       strcmp(part->sums, sink->expected->sum.sha256) == 0 &&
	       (has_sum(sink) || (remote_version_identifies(part) && !*part->redirect));
}

/* Not every server heeds If-Range. */
static bool continues(const struct image_sink *sink, const struct http_reply *reply)
{
	return reply->start == (int64_t)sink->incoming->size && reply->total > reply->start &&
	       (has_sum(sink) ? !remote_version_differs(&sink->part, reply)
			      : remote_version_is_same(&sink->part, reply) && !reply->encoded);
}

static int begin_image(void *data, const struct http_reply *reply, struct error *err)
{
	struct image_sink *sink = data;
	const char *address = sink->download->address;
	/* Many servers label a .gz file so, and send it as it is. */
	bool encoded = reply->encoded && !sink->incoming->gzipped;

	sink->begun = true;
	if (reply->status == 206) {
		if (!can_resume(sink))
			return unexpected_status(address, reply, err);
		sink->resumed = true;
		sink->start_over = !continues(sink, reply);
		return sink->start_over ? 1 : incoming_expect(sink->incoming, reply->total, err);
	}
	if (!has_sum(sink) && (!reply->framed || encoded))
		return error_raise(err, REASON_CHECKSUM,
				   "publish a " SUMS_NAME " beside it, or correct the server",
				   "%s comes %s, so it cannot be known to be the whole image",
				   address, encoded ? "compressed" : "without a length");
	if (incoming_restart(sink->incoming, err) < 0)
		return -1;
	sink->resumed = sink->start_over = false;
	sink->incoming->called_page = reply->is_page && !has_sum(sink);
	remote_version_note(&sink->part, reply);
	TEXT_COPY(sink->part.sums, sink->expected->sum.sha256);
	record_write(sink->incoming->shared->config, &sink->part);
	return incoming_expect(sink->incoming, reply->length > 0 ? reply->length : 0, err);
}

static int write_image(void *data, const char *bytes, size_t size, struct error *err)
{
	return incoming_write(((struct image_sink *)data)->incoming, bytes, size, err);
}

static void report_image(void *data)
{
	incoming_report(((struct image_sink *)data)->incoming);
}

static void ask_for_rest(const struct image_sink *sink, struct http_request *request)
{
	const struct record *part = &sink->part;

	request->range[0] = request->if_range[0] = '\0';
	if (!can_resume(sink))
		return;
	TEXT_FORMAT(request->range, "%" PRIu64 "-", sink->incoming->size);
	TEXT_COPY(request->if_range,
		  remote_version_has_strong_etag(part) ? part->version : part->modified);
}

/*
 * A web server sends as much of a file as has been copied to it. So one that has only just changed
 * is taken when a second download, a little later, agrees or finds it at rest.
 */
static int let_settle(struct image_sink *sink, struct error *err)
{
	if (has_sum(sink) || !*sink->part.young ||
	    strcmp(sink->incoming->sha256, sink->last_sha256) == 0)
		return FOUND;
	if (++sink->unsettled == MAX_UNSETTLED)
		return error_raise(err, REASON_REPOSITORY, "try again once it is written",
				   "%s keeps changing", sink->download->address);
	TEXT_COPY(sink->last_sha256, sink->incoming->sha256);
	sink->start_over = true;
	return retry_pause(VERSION_SETTLE_MS, sink->download->observer, err);
}

static int try_image(struct image_sink *sink, struct http_request *request, struct retry *retry,
		     struct error *err)
{
	struct incoming *incoming = sink->incoming;
	uint64_t had = incoming->size;
	struct http_reply reply;

	ask_for_rest(sink, request);
	make_conditional(request, sink->held);

	int result = http_get(sink->download->http, request, &reply, err);

	if (sink->begun) {
		/* The copy to fall back on is now known to be out of date. */
		retry->patient = true;
		request->impatient = false;
		sink->held = NULL;
	}
	if (incoming->size > had && can_resume(sink))
		retry->failures = 0;
	if (result == HTTP_ANSWERED && *request->range &&
	    (reply.status == 416 || sink->start_over) && retry->tries++ < 2) {
		sink->start_over = true;
		return RETRY_AGAIN;
	}
	if (result == HTTP_ANSWERED && reply.status / 100 == 2 &&
	    (sink->start_over || (incoming->total && incoming->size != incoming->total))) {
		error_record(err, REASON_REPOSITORY, "check the server",
			     "cannot fetch %s: only a part of it came", request->address);
		result = HTTP_BROKEN;
	}
	result = retry_decide(retry, request, result, &reply, err);
	if (result == FOUND && reply.status == 304) {
		if (!request->etag)
			return unexpected_status(request->address, &reply, err);
		sink->begun = !remote_version_is_same(TAKE(sink->held), &reply);
		return sink->begun ? RETRY_AGAIN : UNCHANGED;
	}
	if (result != FOUND)
		return result;
	if (incoming_finish(incoming, err) < 0)
		return -1;
	if (expected_accepts(sink->expected, incoming->sha256))
		return let_settle(sink, err);
	/* The fault may lie in the part that we had, or in a cache on the way. */
	if (!sink->resumed && !(request->any_age && http_reply_is_stale(&reply)))
		return FOUND;
	request->any_age = false;
	sink->start_over = true;
	return RETRY_AGAIN;
}

/* UNCHANGED; FOUND if the image must be asked for; or why it cannot be. */
static int consult_copy(struct image_sink *sink, const struct record *record, struct error *err)
{
	struct http_reply reply;

	TEXT_COPY(sink->last_sha256, record_file_digest(record));
	if (!remote_version_identifies(record))
		return FOUND;
	if (remote_version_has_strong_etag(record)) {
		sink->held = record;
		return FOUND;
	}

	int result = look(sink->download, record, &reply, err);

	if (result != FOUND)
		return result;
	if (remote_version_is_same(record, &reply))
		return UNCHANGED;
	sink->begun = true;
	return FOUND;
}

int download_image(const struct download *download, const struct expected *expected,
		   bool conditional, struct record *record, struct incoming *incoming,
		   struct error *err)
{
	const struct config *config = incoming->shared->config;
	struct image_sink sink = { .download = download,
				   .expected = expected,
				   .incoming = incoming };
	struct http_request request = request_for(download);
	struct retry retry = { .patient = !download->impatient };
	char key[RECORD_KEY_SIZE], boot[BOOT_ID_BYTES];
	int result = conditional ? consult_copy(&sink, record, err) : FOUND;

	if (result != FOUND)
		return result;
	request.begin = begin_image;
	request.write = write_image;
	request.waiting = report_image;
	request.data = &sink;
	request.any_age = has_sum(&sink);
	/* The key includes the boot, because a power cut may damage a partly written file. */
	timestamp_boot_id(boot);
	TEXT_FORMAT(key, "part %s %s", boot, download->address);
	record_read(config, key, &sink.part);
	do
		result = try_image(&sink, &request, &retry, err);
	while (result == RETRY_AGAIN);
	record_remove(config, key);

	if (result == FOUND)
		remote_version_copy(record, &sink.part);
	else if (sink.begun)
		record->image[0] = '\0';
	return result == DOWN && sink.begun ? -1 : result;
}
