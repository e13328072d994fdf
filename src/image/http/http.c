/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/http.h"

#include "image/http/address.h"
#include "image/http/download.h"
#include "image/http/http_options.h"
#include "image/http/registry_text.h"
#include "image/search/words.h"
#include "util/clock.h"
#include "util/trust.h"

#include <inttypes.h>
#include <string.h>

#define MAX_REDIRECTS 10
#define MAX_REFUSAL_BYTES 65536
#define IMPATIENT_MS 5000
#define MAX_TOKEN_ANSWER_BYTES 65536
#define POLL_MS 25
#define LOCATION "Location:"

struct http {
	const struct config *config;
	const char *repository;
	struct credentials credentials;
	/* Once a registry has asked for a token, `secret` replaces the file's, even if it is NULL.
	 */
	bool uses_token;
	const struct credential *secret;
	struct credential bearer;
	char token[TOKEN_SIZE];
	CURLM *multi;
	CURL *easy;
};

/* One request to one address. */
struct transfer {
	const struct http_request *request;
	struct http_reply *reply;
	struct error *err;
	char redirect[NUMBER_SIZE]; /* for the reply */
	bool past_caches;           /* a cache on the way has answered once already */
	bool must_be_current;
	int64_t heard_ms;
	size_t refusal_bytes;
	bool begun, enough, failed;
	char detail[CURL_ERROR_SIZE];
	char *location;
};

static void transfer_done(struct transfer *transfer)
{
	free(transfer->location);
}

int http_open(const struct config *config, const char *repository, struct http **ret,
	      struct error *err)
{
	CLEANUP(http_close_at) struct http *http = calloc(1, sizeof(*http));

	if (!http)
		return error_oom(err);
	http->config = config;
	http->repository = repository;
	if (credentials_load(config, &http->credentials, err) < 0 ||
	    credentials_check_repository(config, &http->credentials, repository, err) < 0)
		return -1;
	if (config->ip_ca_file && trust_check(config->ip_ca_file, "the ip_ca_file", err) < 0)
		return -1;
	http->multi = curl_multi_init();
	http->easy = curl_easy_init();
	if (!http->multi || !http->easy)
		return error_oom(err);
	*ret = TAKE(http);
	return 0;
}

void http_close(struct http *http)
{
	if (!http)
		return;

	curl_easy_cleanup(http->easy);
	curl_multi_cleanup(http->multi);
	credentials_done(&http->credentials);
	free(http);
}

static size_t on_header(char *bytes, UNUSED size_t one, size_t size, void *data)
{
	struct transfer *transfer = data;

	transfer->heard_ms = clock_boot_ms();
	if (!transfer->begun) {
		http_reply_add_line(transfer->reply, bytes, size);
		TEXT_COPY(transfer->reply->redirect, transfer->redirect);
	}
	if (size > strlen(LOCATION) && strncasecmp(bytes, LOCATION, strlen(LOCATION)) == 0) {
		free(transfer->location);
		transfer->location = strndup(bytes + strlen(LOCATION), size - strlen(LOCATION));
		if (transfer->location)
			transfer->location[strcspn(transfer->location, "\r\n")] = '\0';
	}
	return size;
}

static bool has_content(const struct http_reply *reply)
{
	return reply->status == 200 || reply->status == 206;
}

static bool is_stale(const struct transfer *transfer)
{
	return transfer->must_be_current && http_reply_is_stale(transfer->reply);
}

static void begin(struct transfer *transfer)
{
	const struct http_request *request = transfer->request;
	struct http_reply *reply = transfer->reply;

	transfer->begun = true;

	int result = request->begin && !is_stale(transfer)
			     ? request->begin(request->data, reply, transfer->err)
			     : 1;

	transfer->failed = result < 0;
	transfer->enough = result > 0;
}

static size_t on_body(char *bytes, UNUSED size_t one, size_t size, void *data)
{
	struct transfer *transfer = data;
	const struct http_request *request = transfer->request;

	if (!has_content(transfer->reply)) {
		/* Read to its end if it is short, which keeps the connection. */
		TEXT_APPEND(transfer->reply->excerpt, "%.*s", (int)size, bytes);
		transfer->refusal_bytes += size;
		transfer->enough = transfer->refusal_bytes > MAX_REFUSAL_BYTES;
	} else {
		if (!transfer->begun)
			begin(transfer);
		if (!transfer->enough && !transfer->failed)
			transfer->failed =
				request->write(request->data, bytes, size, transfer->err) < 0;
	}
	/* Set after the write, so that a slow disk does not count as a stalled server. */
	transfer->heard_ms = clock_boot_ms();
	return transfer->enough || transfer->failed ? 0 : size;
}

static CURLcode run(struct http *http, struct transfer *transfer)
{
	transfer->heard_ms = clock_boot_ms();
	for (;;) {
		int64_t limit = http->config->ip_stall_timeout_ms, asked_ms = clock_boot_ms();
		int running, queued;

		if (curl_multi_perform(http->multi, &running) != CURLM_OK)
			return CURLE_OUT_OF_MEMORY;

		const CURLMsg *done = curl_multi_info_read(http->multi, &queued);

		if (done)
			return done->data.result;
		if (observer_cancelled(transfer->request->observer)) {
			transfer->failed = error_cancelled(transfer->err) < 0;
			return CURLE_ABORTED_BY_CALLBACK;
		}
		if (transfer->begun && transfer->request->waiting)
			transfer->request->waiting(transfer->request->data);
		if (transfer->request->impatient && !transfer->begun && limit > IMPATIENT_MS)
			limit = IMPATIENT_MS;
		if (asked_ms - transfer->heard_ms > limit) {
			TEXT_FORMAT(transfer->detail, "stalled: nothing came for %g s",
				    limit / 1000.0);
			return CURLE_OPERATION_TIMEDOUT;
		}
		if (curl_multi_poll(http->multi, NULL, 0, POLL_MS, NULL) != CURLM_OK)
			return CURLE_OUT_OF_MEMORY;
	}
}

static int describe(const struct http *http, const struct transfer *transfer, CURLcode code,
		    struct error *err)
{
	const char *detail = *transfer->detail ? transfer->detail : curl_easy_strerror(code);
	const char *remedy = http->config->ip_proxy ? "check the server and ip_proxy"
						    : "check the server and the network";
	long proxy_status = 0;
	int result = HTTP_BROKEN;

	curl_easy_getinfo(http->easy, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
	if (code == CURLE_OUT_OF_MEMORY)
		return error_oom(err);
	if (code == CURLE_SSL_CACERT_BADFILE)
		return error_raise(err, REASON_SETTING, "give ip_ca_file certificates in PEM form",
				   "%s", detail);
	if (code == CURLE_PEER_FAILED_VERIFICATION) {
		remedy = "name the site's CA in ip_ca_file, or renew the server's certificate";
		result = HTTP_UNREACHABLE;
	} else if (proxy_status == 407) {
		remedy = "give the proxy's user and password in ip_credentials";
		result = HTTP_UNREACHABLE;
	} else if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
		   (code == CURLE_COULDNT_RESOLVE_PROXY && strchr(detail, '@'))) {
		/* libcurl would quote the address, and with it a proxy's password. */
		detail = curl_easy_strerror(code);
		result = HTTP_UNREACHABLE;
	}
	error_record(err, REASON_REPOSITORY, remedy, "cannot fetch %s: %s",
		     transfer->request->address, detail);
	return result;
}

static const struct credential *credential_for(const struct http *http, const char *address)
{
	if (!address_same_origin(http->repository, address) || address_is_presigned(address))
		return NULL;
	if (http->uses_token)
		return http->secret;

	const struct credential *it = credentials_for(&http->credentials, address);

	/* A redirect can lead to a path for which the credentials' default section applies. */
	return it && credential_would_leak(http->config, it, address) ? NULL : it;
}

static int get_once(struct http *http, const char *address, struct transfer *transfer,
		    struct error *err)
{
	bool same_origin = address_same_origin(http->repository, address);
	const struct http_request *request = transfer->request;
	struct http_options options = { .easy = http->easy };
	struct http_hop hop = {
		.address = address,
		.credential = credential_for(http, address),
		.conditional =
			request->etag && strcmp(request->etag_redirect, transfer->redirect) == 0,
		.past_caches = transfer->past_caches,
	};

	/* An address that is redirected to usually names one version, so it may be cached. */
	transfer->must_be_current = same_origin && !request->any_age && !http->config->cache_ttl_ms;
	curl_easy_reset(http->easy);
	http_options_for_site(&options, http->config, &http->credentials);
	http_options_for_request(&options, request, &hop);
	HTTP_SET(&options, CURLOPT_ERRORBUFFER, transfer->detail);
	HTTP_SET(&options, CURLOPT_HEADERFUNCTION, on_header);
	HTTP_SET(&options, CURLOPT_HEADERDATA, transfer);
	HTTP_SET(&options, CURLOPT_WRITEFUNCTION, on_body);
	HTTP_SET(&options, CURLOPT_WRITEDATA, transfer);

	CURLcode code = options.failure;

	if (code == CURLE_OK) {
		bool added = curl_multi_add_handle(http->multi, http->easy) == CURLM_OK;

		code = added ? run(http, transfer) : CURLE_OUT_OF_MEMORY;
		curl_multi_remove_handle(http->multi, http->easy);
	}
	HTTP_SET(&options, CURLOPT_ERRORBUFFER, NULL);
	curl_slist_free_all(options.headers);
	if (code == CURLE_OK && has_content(transfer->reply) && !transfer->begun)
		begin(transfer);
	if (transfer->failed)
		return -1;
	return code == CURLE_OK || transfer->enough ? HTTP_ANSWERED
						    : describe(http, transfer, code, err);
}

/* CURLINFO_REDIRECT_URL would do this, but writes our user and password into the result. */
static char *resolve(const char *from, char *location)
{
	CURLU *url = curl_url();
	char *text = NULL, *copy = NULL;

	if (url && curl_url_set(url, CURLUPART_URL, from, 0) == CURLUE_OK &&
	    curl_url_set(url, CURLUPART_URL, words_trim(location), 0) == CURLUE_OK &&
	    curl_url_get(url, CURLUPART_URL, &text, 0) == CURLUE_OK)
		copy = strdup(text);
	curl_free(text);
	curl_url_cleanup(url);
	return copy;
}

/* A redirect's address may itself be a secret, so no message shows more than its origin. */
static int check_redirect(const char *asked, const char *from, const char *to, struct error *err)
{
	char origin[ORIGIN_SIZE];

	if (!to || !address_origin(to, origin))
		return error_raise(
			err, REASON_REPOSITORY, "correct the server",
			"cannot fetch %s: it redirects to what is no plain http or https address",
			asked);
	if (address_is_secure(from) && !address_is_secure(to))
		return error_raise(err, REASON_REPOSITORY, "correct the server",
				   "cannot fetch %s: it redirects from https to %s", asked, origin);
	return 0;
}

/* Adds a new query to the address, which gets past most caches that ignore Cache-Control. */
static int go_past_caches(const struct transfer *transfer, char **address, struct error *err)
{
	char *longer;

	if (transfer->past_caches)
		return error_raise(
			err, REASON_REPOSITORY,
			"have it ask, or set cache_ttl above 0 to accept its answers",
			"cannot fetch %s: a cache on the way answers without asking the server",
			transfer->request->address);
	if (strchr(*address, '?'))
		return 0;
	if (asprintf(&longer, "%s?" ADDRESS_UNCACHED "%" PRId64, *address,
		     clock_read_us(CLOCK_REALTIME)) < 0)
		return error_oom(err);
	free(*address);
	*address = longer;
	return 0;
}

/* Redirects are followed here, so that each hop's credentials are our decision. */
static int follow(struct http *http, const struct http_request *request, struct http_reply *reply,
		  struct error *err)
{
	AUTO_FREE char *address = strdup(request->address);
	bool past_caches = false;

	for (int hop = 0; hop <= MAX_REDIRECTS;) {
		CLEANUP(transfer_done)
		struct transfer transfer = {
			.request = request, .reply = reply, .err = err, .past_caches = past_caches
		};
		curl_off_t retry_after = 0;

		*reply = (struct http_reply){ 0 };
		if (!address)
			return error_oom(err);
		if (hop > 0)
			TEXT_FORMAT(transfer.redirect, "%" PRIx64, address_hash(address));

		int result = get_once(http, address, &transfer, err);

		if (result != HTTP_ANSWERED)
			return result;
		/* Only the registry itself may say where its secret goes. */
		if (!address_same_origin(http->repository, address))
			reply->challenge[0] = '\0';
		past_caches = is_stale(&transfer);
		if (past_caches && go_past_caches(&transfer, &address, err) < 0)
			return -1;
		if (past_caches)
			continue;
		curl_easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &retry_after);
		reply->retry_after_s = retry_after > 0 ? retry_after : 0;
		if (!transfer.location || reply->status / 100 != 3 || reply->status == 304)
			return HTTP_ANSWERED;

		AUTO_FREE char *next = resolve(address, transfer.location);

		if (check_redirect(request->address, address, next, err) < 0)
			return -1;
		free(address);
		address = TAKE(next);
		hop++;
	}
	return error_raise(err, REASON_REPOSITORY, "correct the server",
			   "cannot fetch %s: it redirects more than %d times", request->address,
			   MAX_REDIRECTS);
}

/* Gives what http_get() does. */
static int renew_token(struct http *http, const struct http_request *request, const char *challenge,
		       struct error *err)
{
	char address[PATH_MAX];
	struct blob answer = { 0 };
	/* It borrows the connections, and treats the realm as the one server that gets a secret. */
	struct http realm = *http;

	if (!registry_read_challenge(challenge, address) ||
	    (address_is_secure(http->repository) && !address_is_secure(address)))
		return error_raise(err, REASON_REPOSITORY, "correct the registry",
				   "%s asks for a token, but its realm is no plain %s address",
				   http->repository,
				   address_is_secure(http->repository) ? "https" : "http or https");
	realm.repository = address;
	realm.uses_token = true;
	if (credentials_for_realm(http->config, &http->credentials, http->repository, address,
				  &realm.secret, err) < 0)
		return -1;

	int result = download_blob(
		&(struct download){ &realm, address, request->observer, request->impatient },
		MAX_TOKEN_ANSWER_BYTES, &answer, err);

	if (result < 0)
		return -1;
	if (result == DOWN)
		return HTTP_UNREACHABLE;
	http->uses_token = result == FOUND && registry_read_token(&answer, http->token);
	free(answer.data);
	if (!http->uses_token)
		return error_raise(err, REASON_REPOSITORY, "correct the registry",
				   "%s gives no token for %s", address, http->repository);
	http->bearer.token = http->token;
	http->secret = &http->bearer;
	return HTTP_ANSWERED;
}

int http_get(struct http *http, const struct http_request *request, struct http_reply *reply,
	     struct error *err)
{
	int result = follow(http, request, reply, err);

	if (result != HTTP_ANSWERED || reply->status != 401 || !*reply->challenge ||
	    !repository_is_registry(http->repository))
		return result;
	result = renew_token(http, request, reply->challenge, err);
	return result == HTTP_ANSWERED ? follow(http, request, reply, err) : result;
}
