/* SPDX-License-Identifier: Apache-2.0 */
/* The input's lines are packets from the engine, and then the text of its words. */
#include "client/engine.h"
#include "support/fuzz.h"

#include <assert.h>
#include <json-c/json_object.h>
#include <string.h>
#include <sys/socket.h>

#define MAX_PACKETS 32 /* what a socket holds with nobody reading */

static void hear_log(void *data, UNUSED int priority, const char *message)
{
	text_copy(data, PACKET_SIZE, message);
}

static void hear_progress(UNUSED void *data, const char *step, const char *subject,
			  UNUSED uint64_t done, UNUSED uint64_t total)
{
	assert(!strchr(step, ' ') && strlen(step) + strlen(subject) < PACKET_SIZE);
}

/* Sends each line as a packet. A call has an answer or an error that can be shown. */
static int converse(struct fpgalease *handle, char *lines, json_object **ret)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		abort();
	for (int i = 0; lines && i < MAX_PACKETS; i++) {
		const char *packet = strsep(&lines, "\n");

		send(ends[1], packet, strlen(packet), 0);
	}
	close(ends[1]);
	handle->error.code = FPGALEASE_OK;

	CLEANUP(answer_done) struct answer answer = { 0 };
	int result = engine_listen(handle, ends[0], getpid(), &answer);

	*ret = TAKE(answer.result);
	close(ends[0]);
	assert(result == 0 ? *ret && !handle->error.code : handle->error.code != FPGALEASE_OK);
	assert(!strpbrk(handle->error.message, "\r\x1b") && handle->error.retry_after_s >= 0);
	return result;
}

/* A message arrives as it was sent, and so does a result, wherever it is split. */
static void try_words(struct fpgalease *handle, const char *words, size_t split)
{
	json_object *sent = json_object_new_array(), *got = NULL;
	char lines[PACKET_SIZE];

	json_object_array_add(sent, json_object_new_string(words));

	const char *json = json_object_to_json_string(sent);

	split %= strlen(json);
	TEXT_FORMAT(lines, "R%.*s\nL6 %s\nR%s\nE0 0 ", (int)split, json, words, json + split);
	if (converse(handle, lines, &got) < 0 || !json_object_equal(sent, got))
		abort();
	assert(text_equal(handle->log_data, words));
	json_object_put(sent);
	json_object_put(TAKE(got));

	TEXT_FORMAT(lines, "W%d quota wait\nE%d 1500 %s", EAGAIN, FPGALEASE_BUSY, words);
	converse(handle, lines, &got);
	assert(!got && handle->error.code == FPGALEASE_BUSY && handle->error.retry_after_s == 1.5 &&
	       text_equal(handle->error.message, words));
	assert(handle->error.errno_value == EAGAIN && handle->error.reason == REASON_QUOTA &&
	       text_equal(handle->error.remedy, "wait"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	char heard[PACKET_SIZE], words[512];
	struct fpgalease handle = { .log = hear_log, .log_data = heard, .progress = hear_progress };
	json_object *result = NULL;

	TEXT_COPY(words, text);
	text_make_printable(words);
	converse(&handle, text, &result);
	json_object_put(result);
	try_words(&handle, words, text_hash(words));
	return 0;
}
