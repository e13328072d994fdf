/* SPDX-License-Identifier: Apache-2.0 */
#include "helper/serve.h"

#include "client/engine.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>

#define CALLER_SOCKET STDIN_FILENO
#define TICK_MS 25 /* how often a send that has to wait looks whether the caller still lives */
#define MESSAGE_PATIENCE_MS 1000
#define FOR_EVER INT64_MAX

static pid_t caller_pid;
static bool detached; /* the caller is then not our parent, and never forks */
static bool dropped_last_packet;

char **serve_read_request(char **words, struct fpgalease_request *request)
{
	for (; *words && !text_equal(*words, "--"); words++) {
		AUTO_FREE char *key = strndup(*words, strcspn(*words, "="));
		const char *equals = strchr(*words, '=');

		fpgalease_request_add(request, key, equals ? equals + 1 : NULL);
	}
	return words;
}

/* The socket cannot tell, since a child that the caller has forked may keep it open. */
static bool caller_lives(void)
{
	return detached || getppid() == caller_pid;
}

static bool caller_gave_up(void)
{
	return !caller_lives() || poll(&(struct pollfd){ CALLER_SOCKET, POLLRDHUP }, 1, 0) > 0;
}

/* Where the socket is full, it waits so long for the caller to read, and then drops the packet. */
PRINTF_LIKE(2, 3) static void tell(int64_t wait_ms, const char *format, ...)
{
	char packet[PACKET_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(packet, sizeof(packet), format, arguments);
	va_end(arguments);
	for (;; wait_ms -= TICK_MS) {
		dropped_last_packet = send(CALLER_SOCKET, packet, strlen(packet),
					   MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
		if (!dropped_last_packet || errno != EAGAIN || wait_ms <= 0 || !caller_lives())
			return;
		poll(&(struct pollfd){ CALLER_SOCKET, POLLOUT }, 1, TICK_MS);
	}
}

/* Messages and progress may come under a lock, which a caller that does not read must not keep. */
static int64_t patience_ms(const struct fpgalease *handle)
{
	return handle->caller || dropped_last_packet ? 0 : MESSAGE_PATIENCE_MS;
}

static void tell_log(void *handle, int priority, const char *message)
{
	tell(patience_ms(handle), "%c%d %s", PACKET_LOG, priority, message);
}

static void tell_progress(void *handle, const char *step, const char *subject, uint64_t done,
			  uint64_t total)
{
	tell(patience_ms(handle), "%c%" PRIu64 " %" PRIu64 " %s %s", PACKET_PROGRESS, done, total,
	     step, subject);
}

static void tell_nodes(char kind, const struct hardware *list)
{
	char line[NODE_LINE_SIZE];

	for (size_t i = 0; i < list->node_count; i++) {
		node_format(&list->nodes[i], line);
		tell(FOR_EVER, "%c%s", kind, line);
	}
}

/* The socket names the process that made it, even if that has died and we have a new parent. */
static int find_caller(struct error *err)
{
	struct ucred peer = { 0 };

	getsockopt(CALLER_SOCKET, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	caller_pid = peer.pid;
	if (!caller_pid)
		return error_raise(err, REASON_UNSUPPORTED,
				   "call it from a process that is inside that namespace",
				   "the caller starts its children in another pid namespace");
	return 0;
}

static int answer_caller(struct fpgalease *handle, const char *command,
			 struct fpgalease_request *request)
{
	CLEANUP(answer_done) struct answer answer = { 0 };
	char pid[16];

	if (find_caller(&handle->error) < 0)
		return -1;
	handle->caller_gave_up = caller_gave_up;
	handle->caller_socket = handle->detached ? -1 : CALLER_SOCKET;
	fpgalease_set_log(handle, tell_log, handle);
	fpgalease_set_progress(handle, tell_progress, handle);
	/* It is the caller that enters a lease, not this process. */
	TEXT_FORMAT(pid, "%d", caller_pid);
	if (text_equal(command, "enter"))
		fpgalease_request_add(request, "pid", pid);
	if (handle->engine(handle, command, request, &answer) < 0)
		return -1;

	const char *json = fpgalease_result_json((struct fpgalease_result *)answer.result);

	if (!json)
		return error_oom(&handle->error);
	for (; *json; json += strnlen(json, PACKET_SIZE - 2))
		tell(FOR_EVER, "%c%.*s", PACKET_RESULT, PACKET_SIZE - 2, json);
	tell_nodes(PACKET_OWN_NODE, &answer.own);
	tell_nodes(PACKET_OTHER_NODE, &answer.others);
	return 0;
}

void serve(struct fpgalease *handle, const char *command, struct fpgalease_request *request)
{
	const struct error *err = &handle->error;

	detached = handle->detached;
	if (!err->code && answer_caller(handle, command, request) == 0) {
		tell(FOR_EVER, "%c%d 0 ", PACKET_END, FPGALEASE_OK);
		return;
	}
	tell(FOR_EVER, "%c%d %s %s", PACKET_WHY, err->errno_value, fpgalease_error_reason(handle),
	     err->remedy);
	tell(FOR_EVER, "%c%d %.0f %s", PACKET_END, err->code ?: FPGALEASE_INTERNAL,
	     err->retry_after_s * 1000, err->message);
}
