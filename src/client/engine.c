/* SPDX-License-Identifier: Apache-2.0 */
/*
 * This runs inside other people's programs. Another thread may fork at any moment, and its child
 * then holds copies of both ends of our socket, so nothing here waits for an end to be closed.
 */
#include "client/engine.h"

#include "paths.h"

#include <fcntl.h>
#include <json-c/json_tokener.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define TICK_MS 25 /* how often a quiet call looks for a cancel, and for the engine's death */

#define CLEAN_UP_MS 1000

static int check_helper(struct fpgalease *handle, const char *command)
{
	struct stat given, installed;

	if (access(HELPER_PATH, X_OK) < 0)
		return error_raise(
			&handle->error, REASON_PRIVILEGE,
			"use sudo, or ask an operator to add you and then log in again",
			"%s needs root, or membership of the group fpgalease to run %s (%m)",
			command, HELPER_PATH);
	if (!text_equal(handle->config_path, DEFAULT_CONFIG) &&
	    (stat(handle->config_path, &given) < 0 || stat(DEFAULT_CONFIG, &installed) < 0 ||
	     given.st_dev != installed.st_dev || given.st_ino != installed.st_ino))
		return error_raise(&handle->error, REASON_PRIVILEGE,
				   "leave out --config and FPGALEASE_CONFIG to use " DEFAULT_CONFIG,
				   "only root may choose the configuration");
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
	if (!text_list_add(words, command))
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

static int cannot_run(const char *path, struct error *err)
{
	if (errno == E2BIG)
		return error_raise(err, REASON_TOO_LARGE, "give fewer or shorter flags",
				   "the request is too large to pass to %s", path);
	if (errno == EAGAIN || errno == ENOMEM || errno == EMFILE || errno == ENFILE)
		return error_raise(err, REASON_RESOURCES,
				   "check the limits on processes, open files and memory",
				   "cannot run %s: %m", path);
	return error_raise(err, REASON_BUG, "check that fpgalease is installed whole",
			   "cannot run %s: %m", path);
}

struct listener {
	struct fpgalease *handle;
	struct answer *answer;
	json_tokener *parser;
	struct error error; /* as the packets tell it */
	bool ended, out_of_memory;
};

/* Returns the text up to the next space, and moves *rest past it. */
static const char *next_field(char **rest)
{
	char *field = *rest;

	*rest += strcspn(field, " ");
	if (**rest)
		*(*rest)++ = '\0';
	return field;
}

static uint64_t next_number(char **rest)
{
	return strtoull(next_field(rest), NULL, 10);
}

static void take_progress(const struct fpgalease *handle, char *rest)
{
	uint64_t done = next_number(&rest);
	uint64_t total = next_number(&rest);
	const char *step = next_field(&rest);

	if (handle->progress)
		handle->progress(handle->progress_data, step, rest, done, total);
}

static void take_node(struct listener *listener, struct hardware *list, const char *line)
{
	struct node node;

	if (node_parse(line, strcspn(line, "\n"), &node) && !hardware_add_node(list, &node))
		listener->out_of_memory = true;
}

static void take_end(struct error *error, char *rest)
{
	error->code = next_number(&rest);
	error->retry_after_s = next_number(&rest) / 1000.0;
	TEXT_COPY(error->message, rest);
	text_make_printable(error->message);
}

static void take_packet(struct listener *listener, char kind, char *rest)
{
	struct fpgalease *handle = listener->handle;
	struct answer *answer = listener->answer;
	struct error *error = &listener->error;

	if (kind == PACKET_LOG && handle->log) {
		int priority = next_number(&rest);

		handle->log(handle->log_data, priority, rest);
	} else if (kind == PACKET_PROGRESS) {
		take_progress(handle, rest);
	} else if (kind == PACKET_RESULT && !answer->result) {
		answer->result = json_tokener_parse_ex(listener->parser, rest, strlen(rest));
	} else if (kind == PACKET_OWN_NODE || kind == PACKET_OTHER_NODE) {
		take_node(listener, kind == PACKET_OWN_NODE ? &answer->own : &answer->others, rest);
	} else if (kind == PACKET_WHY) {
		error->errno_value = next_number(&rest);
		error->reason = reason_of_word(next_field(&rest));
		TEXT_COPY(error->remedy, rest);
		text_make_printable(error->remedy);
	} else if (kind == PACKET_END) {
		take_end(error, rest);
		listener->ended = true;
	}
}

/* Leaves it to be reaped. If the caller ignores SIGCHLD, or has reaped it, there is no child. */
static bool has_exited(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static void read_packets(struct listener *listener, int socket, pid_t pid)
{
	char packet[PACKET_SIZE + 1];
	bool exited = false;

	while (!listener->ended) {
		if (handle_is_cancelled(listener->handle))
			shutdown(socket, pid ? SHUT_WR : SHUT_RDWR);

		ssize_t size = recv(socket, packet, PACKET_SIZE, MSG_DONTWAIT);

		if (size > 0) {
			packet[size] = '\0';
			take_packet(listener, *packet, packet + 1);
		} else if (size == 0 || errno != EAGAIN || exited) {
			return;
		} else if (poll(&(struct pollfd){ socket, POLLIN }, 1, TICK_MS) <= 0) {
			/* Its last packets may have come just now, so read on until none is left.
			 */
			exited = pid && has_exited(pid);
		}
	}
}

int engine_listen(struct fpgalease *handle, int socket, pid_t pid, struct answer *ret)
{
	struct listener listener = { handle, ret, json_tokener_new() };

	if (!listener.parser)
		return error_oom(&handle->error);
	read_packets(&listener, socket, pid);
	json_tokener_free(listener.parser);
	if (!listener.ended && !pid && handle_is_cancelled(handle))
		return error_raise(&handle->error, REASON_INTERRUPTED,
				   "repeat the command to wait for it, or release the lease",
				   "stopped waiting for the request, which may go on");
	if (!listener.ended)
		return error_raise(
			&handle->error, REASON_RESOURCES,
			"try again; it was killed if it ran out of memory, or was frozen "
			"while another call waited for it",
			"the process that served the request ended without an answer");
	if (listener.error.code) {
		handle->error = listener.error;
		return -1;
	}
	return listener.out_of_memory || !ret->result ? error_oom(&handle->error) : 0;
}

/*
 * The new process gets none of the caller's descriptors, environment or signal settings. It starts
 * with every signal blocked, since the caller alone decides what a Ctrl-C means for its operation.
 * Returns an error number. posix_spawn() does not copy the caller's memory, as fork() would.
 */
static int spawn(char *const argv[], int socket, pid_t *ret)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t signals;
	sigset_t all;

	sigfillset(&all);
	posix_spawnattr_init(&signals);
	posix_spawnattr_setsigmask(&signals, &all);
	posix_spawnattr_setsigdefault(&signals, &all);
	posix_spawnattr_setflags(&signals, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&files);

	int failure = posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);

	for (int fd = STDOUT_FILENO; !failure && fd <= STDERR_FILENO; fd++)
		failure = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_WRONLY, 0);
	if (!failure)
		failure = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	if (!failure)
		failure = posix_spawn(ret, argv[0], &files, &signals, argv, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&signals);
	return failure;
}

/* Our end is never 0, 1 or 2, where it would get what a caller prints after closing those. */
static int make_socket(int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	*theirs = ends[1];
	*ours = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close_at(&ends[0]);
	return *ours;
}

static int call(struct fpgalease *handle, char *const argv[], struct answer *ret)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	pid_t pid = 0;

	if (make_socket(&ours, &theirs) < 0)
		return cannot_run(argv[0], &handle->error);
	/* Now, so that an operation which was cancelled beforehand cannot finish first. */
	if (handle_is_cancelled(handle))
		shutdown(ours, SHUT_WR);
	errno = spawn(argv, theirs, &pid);
	if (errno)
		return cannot_run(argv[0], &handle->error);
	close_at(&theirs);

	bool detached = text_equal(argv[1], ENGINE_DETACHED);
	int result = engine_listen(handle, ours, detached ? 0 : pid, ret);

	/* A detached engine is not our child. It closes its end after it has removed its cgroup. */
	if (detached)
		poll(&(struct pollfd){ ours, POLLRDHUP }, 1, CLEAN_UP_MS);
	/* If we could not listen to the end, this makes it give up. */
	shutdown(ours, SHUT_RDWR);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return result;
}

/* `mode` may be NULL. */
static bool list_engine_words(struct text_list *words, const char *mode, const char *config_path,
			      const char *command, const struct fpgalease_request *request)
{
	return text_list_add(words, ENGINE_PATH) && (!mode || text_list_add(words, mode)) &&
	       text_list_add(words, config_path) && add_call(words, command, request) &&
	       terminate(words);
}

int engine_spawn(struct fpgalease *handle, const char *command,
		 const struct fpgalease_request *request, struct answer *ret)
{
	CLEANUP(text_list_done) struct text_list words = { 0 };

	if (!list_engine_words(&words, NULL, handle->config_path, command, request))
		return error_oom(&handle->error);
	return call(handle, words.items, ret);
}

int engine_spawn_detached(struct fpgalease *handle, const char *command,
			  const struct fpgalease_request *request, struct answer *ret)
{
	CLEANUP(text_list_done) struct text_list words = { 0 };

	if (!list_engine_words(&words, ENGINE_DETACHED, handle->config_path, command, request))
		return error_oom(&handle->error);
	return call(handle, words.items, ret);
}

int engine_start_in_background(const char *config_path, const char *command,
			       const struct fpgalease_request *request, struct error *err)
{
	CLEANUP(text_list_done) struct text_list words = { 0 };
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	pid_t pid = 0;

	if (nothing < 0)
		return cannot_run(ENGINE_PATH, err);
	if (!list_engine_words(&words, ENGINE_BACKGROUND, config_path, command, request))
		return error_oom(err);
	errno = spawn(words.items, nothing, &pid);
	if (errno)
		return cannot_run(ENGINE_PATH, err);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return 0;
}

int engine_spawn_helper(struct fpgalease *handle, const char *command,
			const struct fpgalease_request *request, struct answer *ret)
{
	CLEANUP(text_list_done) struct text_list words = { 0 };

	if (check_helper(handle, command) < 0)
		return -1;
	if (!text_list_add(&words, HELPER_PATH) || !add_call(&words, command, request) ||
	    !terminate(&words))
		return error_oom(&handle->error);
	return call(handle, words.items, ret);
}

int engine_become_helper(struct fpgalease *handle, const char *command,
			 const struct fpgalease_request *request, char *const program[])
{
	CLEANUP(text_list_done) struct text_list words = { 0 };
	CLEANUP(text_list_done) struct text_list variables = { 0 };

	if (check_helper(handle, command) < 0)
		return -1;

	bool whole = text_list_add(&words, HELPER_PATH) && add_call(&words, command, request) &&
		     (!program || text_list_add(&words, "--"));

	for (; whole && program && *program; program++)
		whole = text_list_add(&words, *program);
	for (char **variable = environ; whole && variable && *variable; variable++)
		whole = add_pair(&variables, "", CARRIED_VARIABLE, *variable);
	if (!whole || !terminate(&words) || !terminate(&variables))
		return error_oom(&handle->error);
	execve(HELPER_PATH, words.items, variables.items);
	return cannot_run(HELPER_PATH, &handle->error);
}
