/* SPDX-License-Identifier: Apache-2.0 */
/*
 * update. Given device rules, crun puts them in place of ours, and runc ignores them; so they are
 * left out. Under systemd any update may rewrite the rules, so the fence is then applied again.
 */
#include "oci/report.h"
#include "oci/verbs.h"
#include "util/file.h"

#include <string.h>
#include <sys/mman.h>
#include <syslog.h>

/* A descriptor for the runtime to inherit, at the start of the document's text. */
static int open_text(json_object *document, struct error *err)
{
	const char *text = document_text(document);
	AUTO_CLOSE int fd = memfd_create("resources", 0);

	if (!text)
		return error_oom(err);
	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return error_raise(err, REASON_FILE, "try again",
				   "cannot pass on the resources: %m");
	return take_fd(&fd);
}

/* Both may be pipes, so the runtime gets a copy of what was read. `word` then goes into argv. */
static int filter_resources(struct invocation *call, char word[PATH_MAX], struct error *err)
{
	bool piped = text_equal(call->resources, "-");
	AUTO_JSON json_object *resources = NULL;

	if ((piped ? document_read("the resources", STDIN_FILENO, &resources, err)
		   : document_load(call->resources, &resources, err)) < 0)
		return -1;
	if (document_count(json_object_object_get(resources, "devices")))
		report_log(NULL, LOG_WARNING,
			   "device rules are left out of the update, since they would replace the "
			   "fence; create the container anew to change them");
	json_object_object_del(resources, "devices");

	int fd = open_text(resources, err);
	char **given = &call->argv[call->resources_at];

	if (fd < 0)
		return -1;
	text_format(word, PATH_MAX, "%.*s/proc/self/fd/%d", (int)(call->resources - *given), *given,
		    fd);
	*given = word;
	return 0;
}

int verb_update(struct wrapper *wrapper)
{
	struct invocation *call = &wrapper->invocation;
	struct client *client = &wrapper->client;
	static char word[PATH_MAX];

	if (call->resources && filter_resources(call, word, &client->err) < 0)
		return -1;

	int status = runtime_run(wrapper->runtime, call->argv, &client->err);

	/* A container from before the node was enabled has no lease. */
	if (status >= 0 && client_ask(client, "reacquire", client_request(client), NULL) < 0 &&
	    client->err.code != FPGALEASE_UNAVAILABLE)
		return error_prefix(&client->err, "cannot apply the fence again after the update");
	return status;
}
