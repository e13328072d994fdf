/* SPDX-License-Identifier: Apache-2.0 */
#include "client/handle.h"

#include "client/engine.h"
#include "paths.h"

#include <json-c/json_object.h>
#include <string.h>
#include <sysexits.h>

static const struct {
	const char *name;
	int exit_status;
} codes[] = {
	[FPGALEASE_OK] = { "ok", EX_OK },
	[FPGALEASE_USAGE] = { "usage", EX_USAGE },
	[FPGALEASE_BAD_IMAGE] = { "bad-image", EX_DATAERR },
	[FPGALEASE_UNAVAILABLE] = { "unavailable", EX_UNAVAILABLE },
	[FPGALEASE_VENDOR] = { "vendor", EX_SOFTWARE },
	[FPGALEASE_FENCE] = { "fence", EX_SOFTWARE },
	[FPGALEASE_INTERNAL] = { "internal", EX_SOFTWARE },
	[FPGALEASE_IO] = { "io", EX_IOERR },
	[FPGALEASE_BUSY] = { "busy", EX_TEMPFAIL },
	[FPGALEASE_REFUSED] = { "refused", EX_NOPERM },
	[FPGALEASE_STALE] = { "stale", EX_NOPERM },
	[FPGALEASE_CONFIG] = { "config", EX_CONFIG },
	[FPGALEASE_CANCELLED] = { "cancelled", EX_TEMPFAIL },
	[FPGALEASE_NOT_EXECUTABLE] = { "not-executable", 126 },
	[FPGALEASE_NOT_FOUND] = { "not-found", 127 },
};

const char *fpgalease_version(void)
{
	return VERSION;
}

static size_t known(enum fpgalease_code code)
{
	return (size_t)code < COUNT_OF(codes) ? code : FPGALEASE_INTERNAL;
}

const char *fpgalease_code_name(enum fpgalease_code code)
{
	return codes[known(code)].name;
}

int fpgalease_exit_status(enum fpgalease_code code)
{
	return codes[known(code)].exit_status;
}

struct fpgalease *fpgalease_new(const char *config_path)
{
	AUTO_FREE struct fpgalease *handle = calloc(1, sizeof(*handle));

	if (!config_path)
		config_path = secure_getenv("FPGALEASE_CONFIG");
	if (!config_path || !*config_path)
		config_path = DEFAULT_CONFIG;
	if (!handle || !(handle->config_path = strdup(config_path)))
		return NULL;
	handle->engine = engine_spawn;
	handle->caller_socket = -1;
	return TAKE(handle);
}

void answer_done(struct answer *answer)
{
	hardware_done(&answer->own);
	hardware_done(&answer->others);
	json_object_put(TAKE(answer->result));
}

void fpgalease_free(struct fpgalease *handle)
{
	if (!handle)
		return;
	answer_done(&handle->fenced.answer);
	free(handle->config_path);
	free(handle);
}

void fpgalease_set_log(struct fpgalease *handle, fpgalease_log_fn log, void *data)
{
	handle->log = log;
	handle->log_data = data;
}

void fpgalease_set_progress(struct fpgalease *handle, fpgalease_progress_fn progress, void *data)
{
	handle->progress = progress;
	handle->progress_data = data;
}

void fpgalease_cancel(struct fpgalease *handle)
{
	atomic_store(&handle->cancel, true);
}

bool handle_is_cancelled(const struct fpgalease *handle)
{
	return atomic_load(&handle->cancel) ||
	       (handle->request && atomic_load(&handle->request->cancelled)) ||
	       (!handle->outlives_caller && handle->caller_gave_up && handle->caller_gave_up());
}

const char *fpgalease_error_message(const struct fpgalease *handle)
{
	return handle->error.message;
}

const char *fpgalease_error_reason(const struct fpgalease *handle)
{
	return reason_word(handle->error.reason) ?: "";
}

const char *fpgalease_error_remedy(const struct fpgalease *handle)
{
	return handle->error.remedy;
}

double fpgalease_retry_after(const struct fpgalease *handle)
{
	return handle->error.retry_after_s;
}
