/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/client.h"

#include "cli/messages.h"
#include "cli/signals.h"
#include "fencing.h"
#include "oci/report.h"
#include "util/clock.h"
#include "util/file.h"

#include <string.h>
#include <syslog.h>

/* podman abandons a create after 240 s and gives no reason. Stopping first lets us give one. */
#define CONMON_LIMIT_S 240
#define CONMON_MARGIN_S 10
#define ANCESTORS 3 /* a CDI hook's parent is the runtime */

static void note_step(void *data, const char *step, const char *subject, uint64_t done,
		      uint64_t total)
{
	struct client *client = data;

	if (!total || done < total)
		TEXT_FORMAT(client->step, "%s%s %s", step,
			    text_equal(step, "waiting") ? " for" : "", subject);
	progress_update(NULL, step, subject, done, total);
}

int client_open(struct client *client)
{
	*client = (struct client){ .handle = fpgalease_new(NULL),
				   .step = "preparing the boards",
				   .opened_ms = clock_boot_ms() };
	if (!client->handle)
		return error_oom(&client->err);
	fpgalease_set_log(client->handle, report_log, NULL);
	fpgalease_set_progress(client->handle, note_step, client);
	return 0;
}

void client_done(struct client *client)
{
	fpgalease_result_free(client->settings);
	fpgalease_free(client->handle);
}

int client_ask(struct client *client, const char *operation, struct fpgalease_request *request,
	       struct fpgalease_result **result)
{
	enum fpgalease_code code = fpgalease_command(client->handle, operation, request, result);

	progress_end();
	fpgalease_request_free(request);
	return library_check(client->handle, code, &client->err);
}

int client_read_settings(struct client *client)
{
	return client_ask(client, "settings", NULL, &client->settings);
}

int client_needs_fences(struct client *client)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;

	if (fpgalease_result_number(client->settings, "enabled"))
		return 1;
	return client_ask(client, "status", NULL, &status) < 0 ? -1 : status_needs_fences(status);
}

struct fpgalease_request *client_request(const struct client *client)
{
	struct fpgalease_request *request = fpgalease_request_new();

	fpgalease_request_add(request, "container", client->lease);
	return request;
}

struct fpgalease_request *client_request_in(const struct client *client, const char *cgroup)
{
	struct fpgalease_request *request = client_request(client);

	fpgalease_request_add(request, "cgroup", cgroup);
	/*
	 * A container has a process in its cgroup from its creation, so an empty cgroup means that
	 * it has ended.
	 */
	fpgalease_request_add(request, "start-timeout", "0");
	return request;
}

int client_read_spec(struct client *client, const char *path, json_object **spec, struct wish *wish)
{
	const struct fpgalease_result *oci = fpgalease_result_field(client->settings, "oci");
	bool allow_env = fpgalease_result_number(oci, "allow_env") != 0;

	if (document_load(path, spec, &client->err) < 0)
		return -1;
	if (spec_check(*spec, &client->err) < 0 ||
	    spec_read_wish(*spec, allow_env, wish, &client->err) < 0)
		return error_prefix(&client->err, "%s", path);
	if (wish->ignored_env)
		report_log(
			NULL, LOG_WARNING,
			"FPGALEASE_REQUEST is ignored, since allow_env in [oci] is false; use the "
			"annotation fpgalease.request");
	return 0;
}

static bool is_under_conmon(void)
{
	uint64_t pid = getppid();
	char path[48], line[256];

	for (int i = 0; i < ANCESTORS; i++) {
		TEXT_FORMAT(path, "/proc/%ju/stat", (uintmax_t)pid);
		if (file_read_small(path, line, sizeof(line)) < 0)
			return false;
		if (strstr(line, " (conmon) "))
			return true;

		/* PID (NAME) STATE PARENT … */
		char *rest = strrchr(line, ')');

		strsep(&rest, " ");
		strsep(&rest, " ");
		if (!rest || !text_to_unsigned(strsep(&rest, " "), INT32_MAX, &pid))
			return false;
	}
	return false;
}

static int explain_signal(struct client *client)
{
	if (signals_caught() != SIGALRM)
		return error_raise(&client->err, REASON_INTERRUPTED, NULL,
				   "stopped by SIG%s while %s", sigabbrev_np(signals_caught()),
				   client->step);
	return error_raise(&client->err, REASON_IN_USE,
			   "load the IP beforehand with fpgalease ip prefetch --load, or wait less",
			   "gave up while %s, since the engine allows %d s to create a container",
			   client->step, CONMON_LIMIT_S);
}

int client_lease(struct client *client, const char *operation, const struct wish *wish,
		 struct fpgalease_request *request, struct fpgalease_result **lease)
{
	if (wish->request)
		fpgalease_request_add(request, "request", wish->request);
	if (wish->ip)
		fpgalease_request_add(request, "ip", wish->ip);
	if (wish->wait)
		fpgalease_request_add(request, "wait", wish->wait);
	if (wish->whole_card)
		fpgalease_request_add(request, "whole-card", wish->whole_card);
	for (const char *rest = wish->where; rest && *(rest += strspn(rest, ", "));
	     rest += strcspn(rest, ",")) {
		char condition[2 * ID_SIZE]; /* longer than a valid one, so one that is cut is
						refused */

		TEXT_FORMAT(condition, "%.*s", (int)strcspn(rest, ","), rest);
		fpgalease_request_add(request, "where", condition);
	}
	for (size_t i = 0; i < wish->boards.count; i++)
		fpgalease_request_add(request, "board", wish->boards.items[i]);
	EACH (tag, wish->tags)
		fpgalease_request_add(request, "tag", *tag);

	signals_cancel(client->handle);

	int64_t left_s =
		CONMON_LIMIT_S - CONMON_MARGIN_S - (clock_boot_ms() - client->opened_ms) / 1000;

	if (is_under_conmon())
		alarm(left_s > 0 ? left_s : 1);

	int result = client_ask(client, operation, request, lease);

	alarm(0);
	/* The remedy may name the flag --wait, which a container's user cannot give. */
	if (result < 0 && client->err.code == FPGALEASE_BUSY)
		error_set_remedy(&client->err, REMEDY("%s (a container waits with the annotation "
						      "fpgalease.wait, or FPGALEASE_WAIT)",
						      client->err.remedy));
	if (result == 0 && signals_caught())
		client_release(client);
	return signals_caught() ? explain_signal(client) : result;
}

int client_join(struct client *client, const char *held_lease, bool only_shared, const char *cgroup,
		struct fpgalease_result **lease)
{
	struct fpgalease_request *request = fpgalease_request_new();

	fpgalease_request_add(request, "container", held_lease);
	fpgalease_request_add(request, "only-shared", only_shared ? "true" : "false");
	fpgalease_request_add(request, cgroup ? "cgroup" : "fence", cgroup ?: "later");
	return client_ask(client, "join", request, lease);
}

void client_release(struct client *client)
{
	struct error kept = client->err;

	if (client_ask(client, "post-complete", client_request(client), NULL) < 0) {
		error_add_prefix(&client->err, "cannot release %s yet", client->lease);
		report_log(NULL, LOG_WARNING, client->err.message);
	}
	client->err = kept;
}
