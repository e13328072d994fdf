/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The privileged entry point: setuid root, for the group fpgalease. It takes a command and its
 * flags from the caller, and nothing else. client/engine.h has the protocol, commands/operations.c
 * the commands that it may run, and order/caller.c what a caller may ask of them.
 */
#include "client/engine.h"
#include "client/enter.h"
#include "commands/engine.h"
#include "helper/serve.h"
#include "paths.h"
#include "util/limits.h"

#include <grp.h>
#include <signal.h>
#include <sys/stat.h>

#define EXIT_OWN_FAILURE 125

/* What the caller had, and `exec` gives back. */
struct inheritance {
	struct account ids;
	char **environment;
	sigset_t signals;
	mode_t umask;
	struct limits limits;
};

/* Takes the name from the user database, but the groups from the process, since they may differ. */
static int identify(const struct account *ids, struct account *caller, struct error *err)
{
	CLEANUP(account_done) struct account account = { 0 };
	int unknown = account_find_uid(ids->uid, &account, err);

	if (unknown > 0)
		return error_raise(err, REASON_PRIVILEGE, "have one made",
				   "uid %u has no account on this node", ids->uid);
	*caller = *ids;
	caller->groups[caller->group_count++] = ids->gid;
	TEXT_COPY(caller->name, account.name);
	return unknown;
}

/* Becomes root outright, so that the caller can neither signal, stop nor steer what follows. */
static int take_root(struct inheritance *was, struct account *caller, struct error *err)
{
	int count = getgroups(0, NULL);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &was->signals);
	was->umask = umask(022);
	was->environment = environ;
	environ = NULL;
	was->ids = (struct account){ "of the caller", getuid(), getgid(),
				     calloc(count + 1, sizeof(gid_t)), count };
	if (!was->ids.groups || getgroups(count, was->ids.groups) != count)
		return error_oom(err);
	if (geteuid() != 0 || setgroups(0, NULL) < 0 || setresgid(0, 0, 0) < 0 ||
	    setresuid(0, 0, 0) < 0)
		return error_raise(err, REASON_PRIVILEGE,
				   "it must be setuid, on a file system without nosuid, "
				   "and called without no_new_privs, which a systemd unit gets "
				   "from NoNewPrivileges=, DynamicUser= and most Protect and "
				   "Private options; there, use run --user in place of User=",
				   HELPER_PATH " did not get root");
	if (!limits_lift(&was->limits))
		return error_raise(err, REASON_PRIVILEGE, "raise them with ulimit",
				   "cannot lift the caller's resource limits: %m");
	return identify(&was->ids, caller, err);
}

static int give_back(const struct inheritance *was, struct error *err)
{
	if (limits_restore(&was->limits) < 0)
		return error_raise(err, REASON_BUG, NULL, "cannot restore a limit: %m");
	if (account_become(&was->ids, err) < 0)
		return -1;
	for (char **variable = was->environment; *variable; variable++)
		if (**variable == CARRIED_VARIABLE && putenv(*variable + 1) != 0)
			return error_oom(err);
	umask(was->umask);
	sigprocmask(SIG_SETMASK, &was->signals, NULL);
	return 0;
}

/* The program always runs as the caller, whoever the request names. */
static int execute(struct fpgalease *handle, const struct fpgalease_request *request,
		   const struct inheritance *was, char **argv)
{
	if (!handle->error.code && fpgalease_enter(handle, request, NULL) == FPGALEASE_OK &&
	    give_back(was, &handle->error) == 0 && enter_set_environment(handle) == 0)
		enter_execute(argv, &handle->error);
	fprintf(stderr, "fpgalease: %s\n", handle->error.message);

	int status = fpgalease_exit_status(handle->error.code);

	return status > EXIT_OWN_FAILURE ? status : EXIT_OWN_FAILURE;
}

int main(int argc, char **argv)
{
	static struct inheritance was;
	static struct account caller;
	struct fpgalease *handle = operation_new_handle(DEFAULT_CONFIG);
	struct fpgalease_request *request = fpgalease_request_new();
	int status = 0;

	if (argc < 2 || !handle || !request) {
		fputs("fpgalease-helper is run by fpgalease, not by hand\n", stderr);
		return EXIT_OWN_FAILURE;
	}
	if (take_root(&was, &caller, &handle->error) == 0 && caller.uid != 0)
		handle->caller = &caller;

	char **rest = serve_read_request(argv + 2, request);

	if (text_equal(argv[1], "exec") && rest[0] && rest[1]) {
		status = execute(handle, request, &was, rest + 1);
	} else {
		closefrom(STDERR_FILENO + 1);
		/* A low priority would also delay others who wait for this call's locks. */
		limits_reset_priority();
		serve(handle, argv[1], request);
	}
	fpgalease_request_free(request);
	fpgalease_free(handle);
	return status;
}
