/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/s3.h"

#include <ctype.h>
#include <curl/curl.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdarg.h>
#include <string.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DEFAULT_REGION "us-east-1"
#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define DATE_LENGTH 8

/* The texts made for one signature, which are freed together. */
struct draft {
	struct text_list texts;
	bool failed;
};

/* Returns "" when out of memory, and notes that in the draft. */
PRINTF_LIKE(2, 3) static char *make(struct draft *draft, const char *format, ...)
{
	static char nothing[1];
	va_list arguments;
	char *text;

	va_start(arguments, format);

	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	draft->failed |= length < 0 || !text_list_add(&draft->texts, text);
	if (length >= 0)
		free(text);
	return draft->failed ? nothing : draft->texts.items[draft->texts.count - 1];
}

static char *part_of(struct draft *draft, CURLU *url, CURLUPart which)
{
	char *text = NULL;

	draft->failed |=
		curl_url_get(url, which, &text, CURLU_NO_DEFAULT_PORT) == CURLUE_OUT_OF_MEMORY;

	char *copy = make(draft, "%s", text ? text : "");

	curl_free(text);
	return copy;
}

/* Escapes every byte but A-Z a-z 0-9 - . _ ~ and a path's slashes: once, and in upper case. */
static char *escape(struct draft *draft, const char *text, bool is_path)
{
	char *escaped = make(draft, "%*s", 3 * (int)strlen(text), ""), *to = escaped;

	for (const char *at = text; *at && !draft->failed; at++) {
		unsigned char byte = *at == '+' && !is_path ? ' ' : *at;

		if (*at == '%' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			byte = strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
		if (byte && byte < 0x80 &&
		    (isalnum(byte) || strchr(is_path ? "-._~/" : "-._~", byte)))
			*to++ = (char)byte;
		else
			to += snprintf(to, sizeof("%XX"), "%%%02X", byte);
	}
	*to = '\0';
	return escaped;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Its parameters, escaped and sorted. Until then a space stands for "=", as it sorts first. */
static char *sorted_query(struct draft *draft, char *query)
{
	CLEANUP(text_list_done) struct text_list pairs = { 0 };
	char *sorted = make(draft, "%s", "");

	for (char *value; (value = strsep(&query, "&"));) {
		if (!*value)
			continue;

		const char *name = escape(draft, strsep(&value, "="), false);
		const char *pair =
			make(draft, "%s %s", name, escape(draft, value ? value : "", false));

		draft->failed |= !text_list_add(&pairs, pair);
	}
	if (pairs.count)
		qsort(pairs.items, pairs.count, sizeof(*pairs.items), compare_texts);
	for (size_t i = 0; i < pairs.count && !draft->failed; i++) {
		*strchrnul(pairs.items[i], ' ') = '=';
		sorted = make(draft, "%s%s%s", sorted, i ? "&" : "", pairs.items[i]);
	}
	return sorted;
}

static char *hex(struct draft *draft, const unsigned char digest[SHA256_DIGEST_LENGTH])
{
	char text[SHA256_HEX_SIZE];

	for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
		text_format(text + 2 * i, 3, "%02x", digest[i]);
	return make(draft, "%s", text);
}

/* Each part of the scope is signed with the result for the one before, and at last the request. */
static char *signature_of(struct draft *draft, const char *secret, const char *stamp,
			  const char *scope, const char *canonical)
{
	unsigned char digest[SHA256_DIGEST_LENGTH] = { 0 }, last[SHA256_DIGEST_LENGTH] = { 0 };
	char *parts = make(draft, "%s", scope);
	const void *key = make(draft, "AWS4%s", secret);
	size_t key_size = strlen(key);

	draft->failed |= !SHA256((const unsigned char *)canonical, strlen(canonical), digest);

	const char *summary =
		make(draft, ALGORITHM "\n%s\n%s\n%s", stamp, scope, hex(draft, digest));

	for (const char *text = NULL; text != summary;) {
		text = parts ? strsep(&parts, "/") : summary;
		draft->failed |= !HMAC(EVP_sha256(), key, (int)key_size,
				       (const unsigned char *)text, strlen(text), digest, NULL);
		key = memcpy(last, digest, sizeof(last));
		key_size = sizeof(last);
	}
	return hex(draft, last);
}

static bool sign(struct draft *draft, const struct credential *credential, const char *method,
		 CURLU *url, const char *stamp, struct s3_request *ret)
{
	const char *port = part_of(draft, url, CURLUPART_PORT);
	const char *host =
		make(draft, "%s%s%s", part_of(draft, url, CURLUPART_HOST), *port ? ":" : "", port);
	const char *path = escape(draft, part_of(draft, url, CURLUPART_PATH), true);
	const char *query = sorted_query(draft, part_of(draft, url, CURLUPART_QUERY));
	const char *headers[][2] = { { "host", host },
				     { "x-amz-content-sha256", SHA256_OF_NOTHING },
				     { "x-amz-date", stamp },
				     { "x-amz-security-token", credential->session_token } };
	const char *names = "", *lines = "";

	for (size_t i = 0; i < COUNT_OF(headers); i++) {
		const char *name = headers[i][0], *value = headers[i][1];

		if (!value || !*value)
			continue;
		names = make(draft, "%s%s%s", names, i ? ";" : "", name);
		lines = make(draft, "%s%s:%s\n", lines, name, value);
		draft->failed |= !text_list_add(&ret->headers, make(draft, "%s: %s", name, value));
	}

	const char *scope = make(draft, "%.*s/%s/s3/aws4_request", DATE_LENGTH, stamp,
				 credential->region ? credential->region : DEFAULT_REGION);
	const char *canonical = make(draft, "%s\n%s\n%s\n%s\n%s\n" SHA256_OF_NOTHING, method, path,
				     query, lines, names);
	const char *authorization = make(
		draft,
		"Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
		credential->access_key, scope, names,
		signature_of(draft, credential->secret_key, stamp, scope, canonical));

	ret->address = strdup(make(draft, "%s://%s%s%s%s", part_of(draft, url, CURLUPART_SCHEME),
				   host, path, *query ? "?" : "", query));
	return ret->address && text_list_add(&ret->headers, authorization) && !draft->failed;
}

bool s3_sign(const struct credential *credential, const char *method, const char *address,
	     time_t now, struct s3_request *ret)
{
	struct draft draft = { 0 };
	CURLU *url = curl_url();
	struct tm fields;
	char stamp[32];
	bool done = url && curl_url_set(url, CURLUPART_URL, address, 0) == CURLUE_OK &&
		    gmtime_r(&now, &fields) &&
		    strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", &fields) &&
		    sign(&draft, credential, method, url, stamp, ret);

	text_list_done(&draft.texts);
	curl_url_cleanup(url);
	return done;
}

void s3_request_done(struct s3_request *request)
{
	free(request->address);
	text_list_done(&request->headers);
}
