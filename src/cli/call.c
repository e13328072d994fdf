/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/call.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "commands/engine.h"

#include <string.h>

static const struct flag *find_flag(const struct command *command, const char *name)
{
	for (const struct flag *const *flag = command->flags; flag && *flag; flag++)
		if (text_equal((*flag)->name, name))
			return *flag;
	return NULL;
}

const char *call_lease(const struct call *call)
{
	const struct flag *flag = find_flag(call->arguments.command, "container");
	const char *inherited =
		flag && flag->from_environment ? getenv(flag->from_environment) : NULL;

	return call_flag(call, "container") ?: inherited && *inherited ? inherited : NULL;
}

int call_connect(struct call *call)
{
	const struct arguments *arguments = &call->arguments;
	const char *ip = getenv(IP_VARIABLE);

	call->handle = operation_new_handle(arguments->config);
	call->request = fpgalease_request_new();
	if (!call->handle || !call->request)
		return error_oom(&call->err);
	fpgalease_set_log(call->handle,
			  call_flag(call, "verbose") ? message_log_verbosely : message_log, NULL);
	fpgalease_set_progress(call->handle, progress_update, NULL);

	for (size_t i = 0; i < arguments->given_count; i++) {
		const struct given *given = &arguments->given[i];

		if (!given->flag->own)
			fpgalease_request_add(call->request, given->flag->name, given->value);
	}
	if (call_lease(call) && !call_flag(call, "container"))
		fpgalease_request_add(call->request, "container", call_lease(call));
	if (ip && *ip && find_flag(arguments->command, "image") && !call_flag(call, "image") &&
	    !call_flag(call, "ip"))
		fpgalease_request_add(call->request, "ip", ip);
	return 0;
}

void call_done(struct call *call)
{
	if (call->out)
		fclose(call->out);
	free(call->text);
	free(call->json);
	fpgalease_request_free(call->request);
	fpgalease_free(call->handle);
	arguments_done(&call->arguments);
}

int call_check(struct call *call, enum fpgalease_code code)
{
	progress_end();
	return library_check(call->handle, code, &call->err);
}

int call_ask(struct call *call, const char *operation, const struct fpgalease_request *request,
	     struct fpgalease_result **result)
{
	return call_check(call, fpgalease_command(call->handle, operation, request, result));
}

static int keep_json(struct call *call, const char *json)
{
	free(call->json);
	if (json && asprintf(&call->json, "%s\n", json) >= 0)
		return 0;
	call->json = NULL;
	return error_oom(&call->err);
}

int call_answer(struct call *call, const struct fpgalease_result *result)
{
	return call->arguments.json ? keep_json(call, fpgalease_result_json(result)) : 0;
}

int call_answer_json(struct call *call, struct builder *answer)
{
	AUTO_JSON json_object *object = NULL;
	int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (builder_finish(answer, &object, &call->err) < 0)
		return -1;
	return keep_json(call, json_object_to_json_string_ext(object, style));
}

int call_deliver(struct call *call)
{
	bool to_file = call->output && !text_equal(call->output, "-");

	if (fflush(call->out) != 0 || ferror(call->out))
		return error_oom(&call->err);

	AUTO_FREE char *text = strndup(call->text, call->text_size);

	rewind(call->out);
	if (!text)
		return error_oom(&call->err);
	if (to_file && output_replace(call->output, text, &call->err) < 0)
		return -1;
	if (!call->arguments.json)
		return to_file ? 0 : output_print(text, &call->err);
	if (!call->json) {
		struct builder answer;

		put_string(&answer, builder_begin(&answer), "text", text);
		if (call_answer_json(call, &answer) < 0)
			return -1;
	}
	return output_print(call->json, &call->err);
}

static void print_json_error(struct call *call, const struct error *err)
{
	static const char out_of_memory[] =
		"{\"error\":{\"code\":\"internal\",\"reason\":\"resources\","
		"\"message\":\"out of memory\",\"remedy\":null}}\n";
	struct builder answer;
	json_object *error = put_object(&answer, builder_begin(&answer), "error");

	put_text(&answer, error, "code", fpgalease_code_name(err->code));
	put_text(&answer, error, "reason", reason_word(err->reason));
	put_text(&answer, error, "message", err->message);
	put_text(&answer, error, "remedy", err->remedy);
	if (err->retry_after_s > 0)
		put_real(&answer, error, "retry_after_s", err->retry_after_s);
	/* If this write fails too, the message is still on standard error. */
	output_print(call_answer_json(call, &answer) == 0 ? call->json : out_of_memory, &call->err);
}

int call_report_failure(struct call *call)
{
	const struct command *command = call->arguments.command;
	const char *container = call_flag(call, "container");
	struct error err = call->err;
	char about[ID_SIZE + 32];

	TEXT_FORMAT(about, "%s%s%s", command ? command->name : "", container ? " " : "",
		    container ?: "");
	message_failure(about, err.message);
	if (call->arguments.json)
		print_json_error(call, &err);
	return command && command->failure_status ? command->failure_status
						  : fpgalease_exit_status(err.code);
}
