/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/retry.h"

#include "util/clock.h"

#include <inttypes.h>

#define MAX_FAILURES 4
#define MAX_TRIES 64 /* however much progress each makes */
#define FIRST_PAUSE_MS 250
#define MAX_RETRY_AFTER_S 60

static bool is_temporary(long status)
{
	return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501);
}

static void describe(const struct http_request *request, const struct http_reply *reply,
		     struct error *err)
{
	const char *remedy = "check the server";
	char reason[64];

	if (reply->status == 401)
		remedy = "check ip_credentials";
	else if (reply->status == 403)
		remedy = "check ip_credentials, and that a missing file gets 404 (on S3, grant "
			 "s3:ListBucket)";
	else if (reply->status == 407)
		remedy = "give the proxy's user and password in ip_credentials";
	http_reply_reason(reply, reason, sizeof(reason));
	error_record(err, REASON_REPOSITORY, remedy, "cannot fetch %s: the server answered %ld%s",
		     request->address, reply->status, reason);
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
		if (reply->status == 404 || reply->status == 410)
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
