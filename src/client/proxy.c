/* SPDX-License-Identifier: Apache-2.0 */
#include "client/proxy.h"

#include "paths.h"

#include <fcntl.h>
#include <json-c/json_tokener.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define TICK_MS 25

int proxy_check(struct fpgalease *handle, const char *command)
{
	struct stat given, installed;

	if (access(HELPER_PATH, X_OK) < 0)
		return error_set(
			&handle->error, FPGALEASE_REFUSED,
			"%s needs root, or membership of the group fpgalease to run %s (%m); "
			"use sudo, or ask an operator to add you and then log in again",
			command, HELPER_PATH);
	if (!text_equal(handle->config_path, DEFAULT_CONFIG) &&
	    (stat(handle->config_path, &given) < 0 || stat(DEFAULT_CONFIG, &installed) < 0 ||
	     given.st_dev != installed.st_dev || given.st_ino != installed.st_ino))
		return error_set(&handle->error, FPGALEASE_REFUSED,
				 "only root may choose the configuration; leave out --config and "
				 "FPGALEASE_CONFIG to use " DEFAULT_CONFIG);
	return 0;
}

static bool add_pair(struct text_list *words, const char *key, char between, const char *value)
{
	AUTO_FREE char *pair = NULL;

	if (asprintf(&pair, "%s%c%s", key, between, value) < 0) {
		pair = NULL;
		return false;
	}
	return text_list_add(words, pair);
}

static bool add_call(struct text_list *words, const char *command,
		     const struct fpgalease_request *request)
{
	if (!text_list_add(words, HELPER_PATH) || !text_list_add(words, command))
		return false;
	for (size_t i = 0; request && i < request->count; i++)
		if (!add_pair(words, request->items[i].key, '=', request->items[i].value))
			return false;
	return true;
}

static bool terminate(struct text_list *words)
{
	return APPEND(words->items, words->count) != NULL;
}

struct answer {
	json_tokener *parser;
	json_object *result;
	bool ended;
};

static void take_packet(struct fpgalease *handle, char *packet, size_t size, struct answer *answer)
{
	char *rest = packet + 1;

	if (*packet == PACKET_RESULT && !answer->result)
		answer->result = json_tokener_parse_ex(answer->parser, rest, size - 1);
	if (*packet == PACKET_RESULT)
		return;

	uint64_t first = strtoull(rest, &rest, 10);

	if (*packet == PACKET_LOG && handle->log)
		handle->log(handle->log_data, first, rest + (*rest == ' '));
	if (*packet == PACKET_LOG)
		return;

	uint64_t second = strtoull(rest, &rest, 10);

	rest += *rest == ' ';
	if (*packet == PACKET_PROGRESS && handle->progress) {
		const char *step = strsep(&rest, " ");

		handle->progress(handle->progress_data, step, rest ? rest : "", first, second);
	} else if (*packet == PACKET_END) {
		error_fill(&handle->error, first, "%s", rest);
		handle->error.retry_after_s = second / 1000.0;
		answer->ended = true;
	}
}

static void listen_to(struct fpgalease *handle, int socket, struct answer *answer)
{
	char packet[PACKET_SIZE + 1];

	for (bool cancelled = false; !answer->ended;) {
		if (!cancelled && atomic_load(&handle->cancel))
			cancelled = shutdown(socket, SHUT_WR) == 0;
		if (poll(&(struct pollfd){ socket, POLLIN }, 1, TICK_MS) <= 0)
			continue;

		ssize_t size = TEMP_FAILURE_RETRY(recv(socket, packet, PACKET_SIZE, 0));

		if (size <= 0)
			return;
		packet[size] = '\0';
		take_packet(handle, packet, size, answer);
	}
}

int proxy_listen(struct fpgalease *handle, int socket, json_object **ret)
{
	struct answer answer = { json_tokener_new() };
	struct error *err = &handle->error;

	if (!answer.parser)
		return error_oom(err);
	listen_to(handle, socket, &answer);
	json_tokener_free(answer.parser);
	*ret = answer.result;
	if (!answer.ended || (!err->code && !answer.result))
		return error_set(err, FPGALEASE_INTERNAL,
				 HELPER_PATH " ended without an answer; see the system's log");
	return err->code ? -1 : 0;
}

static int spawn_helper(char *const argv[], int socket, pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	if (failure)
		return failure;
	failure = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	if (!failure)
		failure = posix_spawn(ret, HELPER_PATH, &actions, NULL, argv, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

int proxy_call(struct fpgalease *handle, const char *command,
	       const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(text_list_done) struct text_list words = { 0 };
	struct error *err = &handle->error;
	int ends[2];
	pid_t pid = 0;

	if (proxy_check(handle, command) < 0)
		return -1;
	if (!add_call(&words, command, request) || !terminate(&words))
		return error_oom(err);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_set(err, FPGALEASE_INTERNAL, "cannot make a socket: %m");

	AUTO_CLOSE int socket = ends[0];
	int failure = spawn_helper(words.items, ends[1], &pid);

	close(ends[1]);
	errno = failure;
	if (failure)
		return error_set(err, FPGALEASE_INTERNAL, "cannot run " HELPER_PATH ": %m");

	int result = proxy_listen(handle, socket, ret);

	/* If nobody has listened, this makes it give up. */
	close_at(&socket);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return result;
}

int proxy_exec(struct fpgalease *handle, const struct fpgalease_request *request,
	       char *const argv[])
{
	CLEANUP(text_list_done) struct text_list words = { 0 };
	CLEANUP(text_list_done) struct text_list variables = { 0 };
	bool whole = add_call(&words, "exec", request) && text_list_add(&words, "--");

	for (; whole && *argv; argv++)
		whole = text_list_add(&words, *argv);
	for (char **variable = environ; whole && variable && *variable; variable++)
		whole = add_pair(&variables, "", CARRIED_VARIABLE, *variable);
	if (!whole || !terminate(&words) || !terminate(&variables))
		return error_oom(&handle->error);
	execve(HELPER_PATH, words.items, variables.items);
	return error_set(&handle->error, FPGALEASE_INTERNAL, "cannot run " HELPER_PATH ": %m");
}
