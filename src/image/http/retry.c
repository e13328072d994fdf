/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/retry.h"

#include "util/clock.h"

#include <inttypes.h>

#define MAX_FAILURES 4
#define MAX_TRIES 64 /* however much progress each makes */
#define FIRST_PAUSE_MS 250
#define MAX_RETRY_AFTER_S 60
#define REASON_SIZE 64

static bool is_temporary(long status)
{
	return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501);
}

/* Object stores' names for the refusals whose status alone would mislead. */
static const struct refusal {
	const char *names, *remedy;
	bool is_about_bucket;
} refusals[] = {
	{ "NoSuchBucket,ContainerNotFound", "the bucket does not exist, so correct ip_repository",
	  true },
	{ "RequestTimeTooSkewed", "set this node's clock" },
	{ "InvalidAccessKeyId", "the store does not know the access_key in ip_credentials" },
	{ "SignatureDoesNotMatch", "check the secret_key in ip_credentials" },
	{ "ExpiredToken,TokenRefreshRequired",
	  "the session_token in ip_credentials has expired, so renew it" },
	{ "InvalidToken", "check the session_token in ip_credentials" },
	{ "InvalidObjectState", "restore the file from the store's archive" },
	{ "PermanentRedirect,AuthorizationHeaderMalformed,IllegalLocationConstraintException",
	  "give the bucket's region in ip_credentials, and its address there in ip_repository" },
};

static const struct refusal *find_refusal(const struct http_reply *reply)
{
	char reason[REASON_SIZE];

	http_reply_reason(reply, reason, sizeof(reason));
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		if (text_has_word(refusals[i].names, reason))
			return &refusals[i];
	return NULL;
}

static bool lacks_file(const struct http_reply *reply)
{
	const struct refusal *refusal = find_refusal(reply);

	return (reply->status == 404 || reply->status == 410) &&
	       !(refusal && refusal->is_about_bucket);
}

static const char *remedy_for(const struct http_reply *reply)
{
	const struct refusal *refusal = find_refusal(reply);

	if (refusal)
		return refusal->remedy;
	if (reply->status == 401)
		return "check ip_credentials";
	if (reply->status == 403)
		return "check ip_credentials, and that a missing file gets 404 (on S3, grant "
		       "s3:ListBucket)";
	if (reply->status == 407)
		return "give the proxy's user and password in ip_credentials";
	return "check the server";
}

static void describe(const struct http_request *request, const struct http_reply *reply,
		     struct error *err)
{
	char reason[REASON_SIZE], details[256] = "";

	http_reply_reason(reply, reason, sizeof(reason));
	if (*reason)
		TEXT_APPEND(details, " (%s)", reason);
	if (text_is_id(reply->region))
		TEXT_APPEND(details, ", and the bucket is in the region %s", reply->region);
	error_record(err, REASON_REPOSITORY, remedy_for(reply),
		     "cannot fetch %s: the server answered %ld%s", request->address, reply->status,
		     details);
}

int retry_pause(int64_t ms, const struct observer *observer, struct error *err)
{
	for (int64_t end = clock_boot_ms() + ms; clock_boot_ms() <= end; clock_sleep_ms(10))
		if (observer_cancelled(observer))
			return error_cancelled(err);
	return RETRY_AGAIN;
}

int retry_decide(struct retry *retry, const struct http_request *request, int result,
		 const struct http_reply *reply, struct error *err)
{
	if (result < 0)
		return -1;
	if (result == HTTP_ANSWERED) {
		if (reply->status == 200 || reply->status == 206 || reply->status == 304)
			return FOUND;
		if (lacks_file(reply))
			return ABSENT;
		describe(request, reply, err);
		if (!is_temporary(reply->status))
			return -1;
	}
	if (reply->retry_after_s > MAX_RETRY_AFTER_S) {
		error_record(err, REASON_REPOSITORY, "try again then",
			     "cannot fetch %s: the server answered %ld and asks for %" PRId64
			     " s of rest",
			     request->address, reply->status, reply->retry_after_s);
		return DOWN;
	}
	if (result == HTTP_UNREACHABLE || !retry->patient || ++retry->failures == MAX_FAILURES ||
	    ++retry->tries == MAX_TRIES)
		return DOWN;

	int64_t pause_ms = (int64_t)FIRST_PAUSE_MS << (retry->failures - 1);

	/* Uneven, so that the nodes of a cluster do not all come back at once. */
	pause_ms += clock_boot_us() % (pause_ms / 2);
	if (pause_ms < reply->retry_after_s * 1000)
		pause_ms = reply->retry_after_s * 1000;
	observer_log(request->observer, LOG_NOTICE, "trying again in %.1f s: %s", pause_ms / 1000.0,
		     err->message);
	return retry_pause(pause_ms, request->observer, err);
}

int retry_get(struct http *http, const struct http_request *request, struct http_reply *reply,
	      struct error *err)
{
	struct retry retry = { .patient = !request->impatient };
	int result;

	do
		result = retry_decide(&retry, request, http_get(http, request, reply, err), reply,
				      err);
	while (result == RETRY_AGAIN);
	return result;
}
