/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/call.h"
#include "cli/output.h"
#include "cli/signals.h"

static int show_operation(struct call *call)
{
	const struct command *command = call->arguments.command;
	AUTO_RESULT struct fpgalease_result *result = NULL;

	if (call_ask(call, command->name, call->request, &result) < 0 ||
	    call_answer(call, result) < 0)
		return -1;
	return command->show(call, result);
}

static int show_version(struct call *call)
{
	struct builder answer;

	fprintf(call->out, "fpgalease %s\n", fpgalease_version());
	put_text(&answer, builder_begin(&answer), "version", fpgalease_version());
	return call_answer_json(call, &answer);
}

static int carry_out(struct call *call)
{
	const struct command *command = call->arguments.command;

	call->out = open_memstream(&call->text, &call->text_size);
	if (!call->out)
		return error_oom(&call->err);
	if (call->arguments.help) {
		help_print(call->out, &call->arguments);
		return call_deliver(call);
	}
	if (call->arguments.version)
		return show_version(call) < 0 ? -1 : call_deliver(call);
	if (call_connect(call) < 0)
		return -1;
	/* `run` and `enter` handle signals themselves, and standard output is their program's. */
	if (command->executes)
		return command->act(call);

	call->output = call_flag(call, "output");
	signals_cancel(call->handle);

	int status = command->act ? command->act(call) : show_operation(call);

	signals_restore();
	return status < 0 ? -1 : call_deliver(call);
}

int main(int argc, char **argv)
{
	CLEANUP(call_done) struct call call = { 0 };

	if (argc < 1 || output_hold_descriptors() < 0)
		return fpgalease_exit_status(FPGALEASE_INTERNAL);
	signals_set_up();
	if (arguments_parse(argv + 1, &call.arguments, &call.err) < 0 || carry_out(&call) < 0)
		return call_report_failure(&call);
	return call.exit_status;
}
