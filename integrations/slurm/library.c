/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/library.h"

#include <slurm/spank.h>
#include <string.h>
#include <syslog.h>

#define CONTAINER_PREFIX "slurm-"
#define STAND_IN_SUFFIX ".extern"

static void forward_log(UNUSED void *data, int priority, const char *message)
{
	if (priority <= LOG_WARNING)
		slurm_info("fpgalease: %s", message);
	else
		slurm_debug("fpgalease: %s", message);
}

int host_open(struct host *ret, const char *config, struct error *err)
{
	ret->name = getenv("SLURMD_NODENAME");
	if (!ret->name)
		return error_raise(err, REASON_ARGUMENT, "set it to Slurm's name for this node",
				   "SLURMD_NODENAME is not set");
	ret->library = fpgalease_new(config);
	if (!ret->library)
		return error_oom(err);
	fpgalease_set_log(ret->library, forward_log, NULL);
	return 0;
}

void host_done(struct host *host)
{
	fpgalease_free(TAKE(host->library));
}

int host_call(const struct host *host, const char *command, const char *const *flags,
	      struct fpgalease_result **ret, struct error *err)
{
	struct fpgalease_request *request = fpgalease_request_new();

	if (!request)
		return error_oom(err);
	for (; flags && flags[0]; flags += 2)
		if (flags[1])
			fpgalease_request_add(request, flags[0], flags[1]);

	enum fpgalease_code code = fpgalease_command(host->library, command, request, ret);

	fpgalease_request_free(request);
	return library_check(host->library, code, err);
}

const char *result_text(const struct fpgalease_result *result, const char *name)
{
	const char *text = fpgalease_result_text(result, name);

	return text ? text : "";
}

const struct fpgalease_result *status_find_type(const struct fpgalease_result *status,
						const char *type)
{
	size_t count = fpgalease_result_count(fpgalease_result_field(status, "types"));

	FOR_EACH (known, status, "types")
		if (*type ? strcasecmp(result_text(known, "name"), type) == 0 : count == 1)
			return known;
	return NULL;
}

void container_name(uint32_t job, bool stand_in, char ret[CONTAINER_SIZE])
{
	text_format(ret, CONTAINER_SIZE, CONTAINER_PREFIX "%u%s", job,
		    stand_in ? STAND_IN_SUFFIX : "");
}

bool container_job(const char *container, uint32_t *ret)
{
	char digits[CONTAINER_SIZE];
	uint64_t job;

	if (!text_starts_with(container, CONTAINER_PREFIX) ||
	    !TEXT_COPY(digits, container + strlen(CONTAINER_PREFIX)))
		return false;

	char *suffix = strchr(digits, '.');

	if (text_equal(suffix, STAND_IN_SUFFIX))
		*suffix = '\0';
	if (!text_to_unsigned(digits, UINT32_MAX, &job))
		return false;
	*ret = job;
	return true;
}
