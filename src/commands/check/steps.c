/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the calls to a plugin into the steps of the report. */
#include "commands/check/check.h"

void check_add(struct check *check, const struct check_step *step)
{
	struct check_step *added = APPEND(check->steps.items, check->steps.count);

	if (added)
		*added = *step;
	else
		check->out_of_memory = true;
}

struct check_step *check_find(const struct check *check, const char *name)
{
	struct check_step *found = NULL;

	EACH (step, check->steps)
		if (text_equal(step->name, name))
			found = step;
	return found;
}

bool check_passed(const struct check *check)
{
	EACH (step, check->steps)
		if (step->result == CHECK_FAILED)
			return false;
	return true;
}

static void add_fact(struct check_step *step, const char *name, const char *value)
{
	if (*value)
		TEXT_APPEND(step->detail, "%s%s %s", *step->detail ? ", " : "", name, value);
}

static void describe_success(struct check_step *step, const struct vendor_call *call)
{
	if (call->op == VENDOR_DISCOVER)
		TEXT_FORMAT(step->detail, "boards: %zu", call->found.count);
	if (call->op == VENDOR_PROGRAM)
		add_fact(step, "IP", call->image.ip);
	if (call->emptied || (call->op == VENDOR_LOADED && !*call->identity))
		TEXT_COPY(step->detail, "the board is empty");
	add_fact(step, "format", call->format);
	add_fact(step, "target", call->target);
	add_fact(step, "identity", call->identity);
	add_fact(step, "sha256", call->sha256);
	add_fact(step, "temperature_c", call->temperature);
}

/* The same call may also end dead leases, and scrub their boards. */
static bool belongs_to(const struct check *check, const struct vendor_call *call)
{
	const struct session *session = check->session;
	const struct board *board =
		call->board_count ? session_board(session, call->boards->id) : NULL;

	return text_equal(call->type->name, check->type) &&
	       (!board || (board->lease && board->lease == session->own.token));
}

void check_watch(void *data, const struct vendor_call *call)
{
	static const char *const main_steps[VENDOR_POWER_CYCLE + 1] = {
		[VENDOR_DISCOVER] = "discovery", [VENDOR_HEALTH] = "health",
		[VENDOR_PROGRAM] = "load",       [VENDOR_LOADED] = "read-back",
		[VENDOR_SCRUB] = "scrub",
	};
	struct check *check = data;
	struct check_step step = { main_steps[call->op] ?: vendor_op_name(call->op),
				   .duration_ms = call->duration_ms };

	if (!belongs_to(check, call))
		return;
	if (call->needs_card && vendor_failed(call)) {
		step.result = CHECK_SKIPPED;
		TEXT_COPY(step.detail, "it needs the whole card");
	} else if (vendor_failed(call)) {
		step.result = CHECK_FAILED;
		TEXT_COPY(step.detail, error_for_everyone(&call->error));
	} else if (call->status == FPGALEASE_PLUGIN_UNSUPPORTED) {
		step.result = CHECK_SKIPPED;
		TEXT_COPY(step.detail, "the plugin does not do this");
	} else {
		describe_success(&step, call);
	}
	TEXT_COPY(step.breach, call->breach);
	if (*step.breach)
		step.result = CHECK_FAILED;

	/* Discovery is repeated between the other steps, and is worth a line only with news. */
	const struct check_step *before = check_find(check, step.name);
	bool repeated = call->op == VENDOR_DISCOVER && before && before->result == step.result &&
			text_equal(before->detail, step.detail);

	if (!repeated && (main_steps[call->op] || step.result != CHECK_SKIPPED))
		check_add(check, &step);
}
