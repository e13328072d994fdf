/* SPDX-License-Identifier: Apache-2.0 */
#include "ip/download.h"

#include "ip/retry.h"

#include <inttypes.h>
#include <string.h>

struct blob_sink {
	const char *address;
	size_t limit;
	struct blob blob;
};

struct image_sink {
	const struct download *download;
	const struct proof *proof;
	struct intake *intake;
	struct record part; /* what the bytes so far are the beginning of */
	bool begun, resumed, start_over, may_be_page;
};

static struct http_request request_for(const struct download *download)
{
	return (struct http_request){ .address = download->address,
				      .observer = download->observer,
				      .impatient = download->impatient };
}

static int unasked(const char *address, const struct http_reply *reply, struct error *err)
{
	return error_set(err, FPGALEASE_IO,
			 "cannot fetch %s: the server answered %ld, which fits no request of ours; "
			 "check it and any proxy",
			 address, reply->status);
}

static int write_blob(void *data, const char *bytes, size_t size, struct error *err)
{
	struct blob_sink *sink = data;

	if (sink->blob.size + size > sink->limit)
		return error_set(err, FPGALEASE_BAD_IMAGE,
				 "%s is larger than %zu bytes; check that it is the right file",
				 sink->address, sink->limit);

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
		result = unasked(download->address, &reply, err);
	if (result == FOUND)
		*ret = sink.blob;
	else
		free(sink.blob.data);
	return result;
}

/* Not HEAD, which an address that was signed for GET refuses. */
int download_probe(const struct download *download, const struct record *held, struct error *err)
{
	struct http_request request = request_for(download);
	struct http_reply reply;

	TEXT_COPY(request.range, "0-0");
	if (held) {
		request.etag = held->version;
		request.modified = held->modified;
	}

	int result = retry_get(download->http, &request, &reply, err);

	/* An empty file has no byte 0. */
	return result < 0 && reply.status == 416 ? FOUND : result;
}

static bool is_strong(const char *etag)
{
	return *etag && !text_starts_with(etag, "W/");
}

/* Bytes may be joined only if the server, or the digest, will tell two versions apart. */
static bool can_resume(const struct image_sink *sink)
{
	const struct record *part = &sink->part;

	return sink->intake->size > 0 && !sink->start_over &&
	       strcmp(part->sums, sink->proof->sum.sha256) == 0 &&
	       (*part->sums || is_strong(part->version) || *part->modified);
}

/* Not every server heeds If-Range. */
static bool continues(const struct image_sink *sink, const struct http_reply *reply)
{
	const struct record *part = &sink->part;

	return reply->start == (int64_t)sink->intake->size && reply->total > reply->start &&
	       (!*part->version || strcmp(part->version, reply->etag) == 0) &&
	       (!*part->modified || strcmp(part->modified, reply->modified) == 0);
}

static int begin_image(void *data, const struct http_reply *reply, struct error *err)
{
	struct image_sink *sink = data;
	const char *address = sink->download->address;
	bool has_sum = *sink->proof->sum.sha256;

	sink->begun = true;
	if (reply->status == 206) {
		if (!can_resume(sink))
			return unasked(address, reply, err);
		sink->resumed = true;
		sink->start_over = !continues(sink, reply);
		return sink->start_over ? 1 : intake_expect(sink->intake, reply->total, err);
	}
	if (!has_sum && (!reply->framed || reply->encoded))
		return error_set(
			err, FPGALEASE_BAD_IMAGE,
			"%s comes %s, so it cannot be known to be the whole image; publish "
			"a " SUMS_NAME " beside it, or correct the server",
			address, reply->encoded ? "compressed" : "without a length");
	if (intake_restart(sink->intake, err) < 0)
		return -1;
	sink->resumed = sink->start_over = false;
	sink->may_be_page = reply->is_page;
	TEXT_COPY(sink->part.version, reply->etag);
	TEXT_COPY(sink->part.modified, reply->modified);
	TEXT_COPY(sink->part.sums, sink->proof->sum.sha256);
	record_write(sink->intake->flight->config, &sink->part);
	return intake_expect(sink->intake, reply->length > 0 ? reply->length : 0, err);
}

static int write_image(void *data, const char *bytes, size_t size, struct error *err)
{
	struct image_sink *sink = data;

	if (sink->may_be_page && sink->intake->size == 0) {
		char start[64];

		TEXT_FORMAT(start, "%.*s", (int)size, bytes);
		if (start[strspn(start, " \t\r\n")] == '<')
			return error_set(err, FPGALEASE_BAD_IMAGE,
					 "%s is a web page, perhaps for signing in; check "
					 "ip_repository and ip_credentials",
					 sink->download->address);
	}
	return intake_write(sink->intake, bytes, size, err);
}

static void report_image(void *data)
{
	intake_report(((struct image_sink *)data)->intake);
}

static void ask_for_rest(const struct image_sink *sink, struct http_request *request)
{
	const struct record *part = &sink->part;

	request->range[0] = request->if_range[0] = '\0';
	if (!can_resume(sink))
		return;
	TEXT_FORMAT(request->range, "%" PRIu64 "-", sink->intake->size);
	TEXT_COPY(request->if_range, is_strong(part->version) ? part->version : part->modified);
}

static int try_image(struct image_sink *sink, struct http_request *request, struct retry *retry,
		     struct error *err)
{
	struct intake *intake = sink->intake;
	uint64_t had = intake->size;
	struct http_reply reply;

	ask_for_rest(sink, request);

	int result = http_get(sink->download->http, request, &reply, err);

	if (sink->begun) {
		/* The copy to fall back on is now known to be out of date. */
		retry->patient = true;
		request->impatient = false;
		request->etag = request->modified = NULL;
	}
	if (intake->size > had && can_resume(sink))
		retry->failures = 0;
	if (result == HTTP_ANSWERED && *request->range &&
	    (reply.status == 416 || sink->start_over) && retry->tries++ < 2) {
		sink->start_over = true;
		return RETRY_AGAIN;
	}
	if (result == HTTP_ANSWERED && reply.status / 100 == 2 &&
	    (sink->start_over || (intake->total && intake->size != intake->total))) {
		error_fill(err, FPGALEASE_IO,
			   "cannot fetch %s: only a part of it came; check the server",
			   request->address);
		result = HTTP_BROKEN;
	}
	result = retry_judge(retry, request, result, &reply, err);
	if (result == FOUND && reply.status == 304)
		return request->etag ? UNCHANGED : unasked(request->address, &reply, err);
	if (result != FOUND)
		return result;
	if (intake_finish(intake, err) < 0)
		return -1;
	if (!sink->resumed || proof_accepts(sink->proof, intake->sha256))
		return FOUND;
	/* The fault may lie in the part that we had. */
	sink->start_over = true;
	return RETRY_AGAIN;
}

int download_image(const struct download *download, const struct proof *proof, bool conditional,
		   struct record *record, struct intake *intake, struct error *err)
{
	const struct config *config = intake->flight->config;
	struct image_sink sink = { .download = download, .proof = proof, .intake = intake };
	struct http_request request = request_for(download);
	struct retry retry = { .patient = !download->impatient };
	char key[RECORD_KEY_SIZE];
	int result;

	request.begin = begin_image;
	request.write = write_image;
	request.waiting = report_image;
	request.data = &sink;
	if (conditional) {
		request.etag = record->version;
		request.modified = record->modified;
	}
	/* It outlasts a process that is killed, as the bytes do. */
	TEXT_FORMAT(key, "part %s", download->address);
	record_read(config, key, &sink.part);
	do
		result = try_image(&sink, &request, &retry, err);
	while (result == RETRY_AGAIN);
	record_remove(config, key);

	if (result == FOUND) {
		TEXT_COPY(record->version, sink.part.version);
		TEXT_COPY(record->modified, sink.part.modified);
	}
	return result == DOWN && sink.begun ? -1 : result;
}
