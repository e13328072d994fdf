/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/http_reply.h"

#include "image/search/words.h"

#define MAX_AGE_S 2 /* what rounding and the way here can add to a current answer */
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static int64_t number(const char *text)
{
	uint64_t value;

	return text && text_to_unsigned(text, INT64_MAX, &value) ? (int64_t)value : -1;
}

/* Keeps only printable ASCII values, because they are stored and sent back in a header. */
static void keep(char *to, size_t size, const char *value)
{
	bool plain = true;

	for (const char *at = value; *at; at++)
		plain = plain && *at >= ' ' && *at <= '~';
	if (!plain || !text_copy(to, size, value))
		to[0] = '\0';
}

static void read_status(struct http_reply *reply, char *line)
{
	const char *version = strsep(&line, " ");

	*reply = (struct http_reply){
		.status = number(strsep(&line, " ")),
		.age_s = -1,
		.length = -1,
		.start = -1,
		.total = -1,
		.framed = !text_starts_with(version, "HTTP/1"),
	};
}

static void read_range(struct http_reply *reply, char *value)
{
	char *rest = words_after(value, "bytes ");

	reply->start = number(strsep(&rest, "-"));
	strsep(&rest, "/");
	reply->total = number(rest);
}

/* Object stores repeat the coding that an upload named. aws-chunked and utf-8 change no byte. */
static bool is_encoding(const char *value)
{
	return *value && strcasecmp(value, "identity") != 0 &&
	       strcasecmp(value, "aws-chunked") != 0 && strcasecmp(value, "utf-8") != 0;
}

void http_reply_add_line(struct http_reply *reply, const char *bytes, size_t size)
{
	char line[1024], *value = line;

	if (size >= sizeof(line))
		return;
	memcpy(line, bytes, size);
	line[size] = '\0';
	line[strcspn(line, "\r\n")] = '\0';
	if (text_starts_with(line, "HTTP/")) {
		read_status(reply, line);
		return;
	}

	const char *name = strsep(&value, ":");

	if (!value)
		return;
	value = words_trim(value);
	if (strcasecmp(name, "ETag") == 0)
		keep(reply->etag, sizeof(reply->etag), value);
	else if (strcasecmp(name, "Last-Modified") == 0)
		keep(reply->modified, sizeof(reply->modified), value);
	else if (strcasecmp(name, "Date") == 0)
		keep(reply->date, sizeof(reply->date), value);
	else if (strcasecmp(name, "x-amz-bucket-region") == 0)
		keep(reply->region, sizeof(reply->region), value);
	else if (strcasecmp(name, "WWW-Authenticate") == 0 && strcasestr(value, "Bearer "))
		keep(reply->challenge, sizeof(reply->challenge),
		     strcasestr(value, "Bearer ") + strlen("Bearer "));
	else if (strcasecmp(name, "Content-Length") == 0)
		reply->length = number(value);
	else if (strcasecmp(name, "Content-Range") == 0)
		read_range(reply, value);
	else if (strcasecmp(name, "Age") == 0)
		reply->age_s = number(value);
	else if (strcasecmp(name, "X-Cache") == 0 || strcasecmp(name, "X-Cache-Status") == 0 ||
		 strcasecmp(name, "X-Proxy-Cache") == 0)
		reply->cache_hit = words_after(value, "HIT") || words_after(value, "STALE") ||
				   words_after(value, "UPDATING");
	else if (strcasecmp(name, "Content-Type") == 0)
		reply->is_page =
			words_after(value, "text/html") || words_after(value, "application/xhtml");
	else if (strcasecmp(name, "Transfer-Encoding") == 0 && strcasecmp(value, "chunked") == 0)
		reply->framed = true;
	else if (strcasecmp(name, "Content-Encoding") == 0 ||
		 strcasecmp(name, "Transfer-Encoding") == 0)
		reply->encoded = reply->encoded || is_encoding(value);
	reply->framed = reply->framed || reply->length >= 0;
}

bool http_reply_is_stale(const struct http_reply *reply)
{
	return reply->status < 500 &&
	       (reply->age_s < 0 ? reply->cache_hit : reply->age_s > MAX_AGE_S);
}

/* Nothing else of the body is shown: S3 repeats the request's keys and tokens there. */
void http_reply_reason(const struct http_reply *reply, char *reason, size_t size)
{
	const char *code = strstr(reply->excerpt, "<Code>");

	reason[0] = '\0';
	if (!code)
		return;
	code += strlen("<Code>");

	size_t length = strspn(code, LETTERS);

	if (code[length] == '<')
		text_format(reason, size, "%.*s", (int)length, code);
}
