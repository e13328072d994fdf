/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/describe.h"

#include "lease/caller.h"
#include "lease/start.h"
#include "node/lifecycle.h"
#include "node/survey.h"
#include "util/clock.h"
#include "util/file.h"
#include "vendor/failure_log.h"

#include <string.h>
#include <strings.h>

static void add_devices(struct builder *builder, json_object *object, const struct board *board)
{
	json_object *own = put_list(builder, object, "devices");
	json_object *other = put_list(builder, object, "management_devices");

	for (size_t i = 0; i < board->hardware.node_count; i++) {
		const struct node *node = &board->hardware.nodes[i];
		json_object *device =
			put_object(builder, board_opens(board, node) ? own : other, NULL);

		put_text(builder, device, "kind", node->device.kind == 'b' ? "b" : "c");
		put_int(builder, device, "major", node->device.major);
		put_int(builder, device, "minor", node->device.minor);
		put_text(builder, device, "path", node->path);
	}
}

static void add_temperature(struct builder *builder, json_object *object, const char *text)
{
	int64_t thousandths;

	if (text_to_milliseconds(text + (*text == '-'), &thousandths))
		put_real(builder, object, "temperature_c",
			 thousandths / (*text == '-' ? -1000.0 : 1000.0));
	else
		put_null(builder, object, "temperature_c");
}

void describe_reason(const struct session *session, const struct board *board, char *text,
		     size_t size)
{
	char log[PATH_MAX], words[512];

	text_copy(text, size, board->reason);
	failure_log_of_health(session->config->state_dir, board->hardware.id, log);
	if (caller_uid(session) == 0 && strstr(board->reason, log) &&
	    file_read_small(log, words, sizeof(words)) > 0)
		text_format(text, size, "its health check failed: %.*s", (int)strcspn(words, "\n"),
			    words);
}

void describe_board(struct builder *builder, json_object *object, const struct session *session,
		    const struct board *board)
{
	const struct type_config *type = session_type_of(session, board);
	struct board shown = *board;
	char reason[1024];

	describe_reason(session, board, reason, sizeof(reason));
	if (!board->lease)
		shown.programmable = type && type->tenant_programs;
	put_text(builder, object, "id", board->hardware.id);
	put_text(builder, object, "type", board->type);
	if (board->hardware.offered || board->lease)
		put_text(builder, object, "state", board_state_name(board));
	put_text(builder, object, "ip", board->contents.ip);
	put_text(builder, object, "container", board->container);
	add_devices(builder, object, &shown);
	put_text(builder, object, "model", board->hardware.model);
	if (board->hardware.numa_node >= 0)
		put_int(builder, object, "numa_node", board->hardware.numa_node);
	else
		put_null(builder, object, "numa_node");
	put_text(builder, object, "user", board->user);
	put_time(builder, object, "since", board->since_at);
	put_text(builder, object, "reason", reason);
	add_temperature(builder, object, board->temperature);
}

/* The lease's board that follows `last` in the order of its request. */
static const struct board *next_board(const struct session *session, const struct lease *lease,
				      const struct board *last)
{
	const struct board *next = NULL;

	EACH (board, session->boards)
		if (board->lease == lease->token &&
		    (!last || board->slot > last->slot ||
		     (board->slot == last->slot && board > last)) &&
		    (!next || board->slot < next->slot))
			next = board;
	return next;
}

#define EACH_BOARD(board, session, lease)                                                          \
	for (const struct board *board = next_board(session, lease, NULL); (board); /* NOLINT */   \
	     (board) = next_board(session, lease, board))

static int ask_type(struct session *session, const struct slot_list *slots,
		    const struct type_config *type, struct text_list *env)
{
	AUTO_FREE struct hardware *boards = calloc(slots->count, sizeof(*boards));
	CLEANUP(vendor_call_done) struct vendor_call call = { VENDOR_ENVIRONMENT, type, boards };

	if (!boards)
		return error_oom(session->err);
	/* Types of one plugin share its runtime, and so its variables. */
	EACH (slot, *slots) {
		const struct sighting *seen = survey_find(session->survey, slot->board);
		const struct board *board = session_board(session, slot->board);

		if (slot->type && text_equal(slot->type->plugin_path, type->plugin_path) && board)
			boards[call.board_count++] =
				seen && !board->frozen ? seen->hardware : board->hardware;
	}
	vendor_run(session->vendor, &call, 1);
	if (vendor_failed(&call)) {
		*session->err = call.error;
		return -1;
	}
	EACH (entry, call.env)
		if (!text_list_add(env, *entry))
			return error_oom(session->err);
	return 0;
}

int describe_ask_environment(struct session *session, const struct slot_list *slots,
			     struct text_list *ret)
{
	EACH (slot, *slots) {
		bool first = slot->type != NULL;

		for (const struct slot *earlier = slots->items; first && earlier < slot; earlier++)
			first = !earlier->type ||
				!text_equal(earlier->type->plugin_path, slot->type->plugin_path);
		if (first && ask_type(session, slots, slot->type, ret) < 0)
			return -1;
	}
	return 0;
}

enum variable {
	VARIABLE_BOARDS,
	VARIABLE_DEVICES,
	VARIABLE_IP
};

static void print_variable(FILE *out, const struct session *session, const struct lease *lease,
			   enum variable variable)
{
	const struct board *first = next_board(session, lease, NULL);
	const char *comma = "";
	bool one_ip = true;

	EACH_BOARD (board, session, lease)
		one_ip &= text_equal(board->contents.ip, first->contents.ip);
	EACH_BOARD (board, session, lease) {
		if (variable == VARIABLE_BOARDS)
			fprintf(out, "%s%s", board == first ? "" : ",", board->hardware.id);
		if (variable == VARIABLE_IP && (board == first || !one_ip))
			fprintf(out, "%s%s", board == first ? "" : ",", board->contents.ip);
		for (size_t i = 0; variable == VARIABLE_DEVICES && i < board->hardware.node_count;
		     i++) {
			const struct node *node = &board->hardware.nodes[i];

			if (!board_opens(board, node))
				continue;
			if (*node->path)
				fprintf(out, "%s%s", comma, node->path);
			else
				fprintf(out, "%s%u:%u", comma, node->device.major,
					node->device.minor);
			comma = ",";
		}
	}
}

static void add_environment(struct builder *builder, const struct session *session,
			    const struct lease *lease, const struct text_list *env)
{
	static const char *const names[] = { "FPGALEASE_BOARDS", "FPGALEASE_DEVICES",
					     "FPGALEASE_IP" };
	json_object *object = put_object(builder, builder->root, "env");

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *value = NULL;
		size_t size;
		FILE *out = open_memstream(&value, &size);

		if (out)
			print_variable(out, session, lease, i);
		builder->failed |= !out || ferror(out);
		builder->failed |= out && fclose(out) != 0;
		builder->failed |= !value;
		put_string(builder, object, names[i], value ? value : "");
	}
	EACH (entry, *env) {
		size_t length = strcspn(*entry, "=");
		AUTO_FREE char *name = strndup(*entry, length);

		builder->failed |= !name;
		if (name && (*entry)[length])
			put_string(builder, object, name, *entry + length + 1);
	}
}

static void add_lease_fields(struct builder *builder, json_object *object,
			     const struct lease *lease)
{
	const struct lease_cgroup_list *cgroups = &lease->cgroups;

	put_text(builder, object, "container", lease->container);
	put_text(builder, object, "state", lease_state_name(lease->state));
	put_int(builder, object, "attempt", lease->attempt);
	put_text(builder, object, "user", lease->user);
	put_text(builder, object, "cgroup",
		 cgroups->count ? cgroups->items[cgroups->count - 1].ref.path : NULL);
}

int describe_lease(struct session *session, const struct lease *lease, const struct text_list *env,
		   json_object **ret)
{
	struct builder builder;
	json_object *root = builder_begin(&builder);
	int64_t left_ms = lease->expires_ms - clock_boot_ms();

	add_lease_fields(&builder, root, lease);
	if (lease->expires_ms)
		put_real(&builder, root, "time_left_s", left_ms > 0 ? left_ms / 1000.0 : 0);
	else
		put_null(&builder, root, "time_left_s");
	if (env)
		add_environment(&builder, session, lease, env);
	else
		put_object(&builder, root, "env");

	json_object *boards = put_list(&builder, root, "boards");

	EACH_BOARD (board, session, lease) {
		json_object *object = put_object(&builder, boards, NULL);

		describe_board(&builder, object, session, board);
		put_bool(&builder, object, "reprogrammed", board->reprogrammed);
	}
	return builder_finish(&builder, ret, session->err);
}

static void add_leases(struct builder *builder, const struct session *session,
		       const struct lease_list *leases)
{
	json_object *list = put_list(builder, builder->root, "leases");

	EACH (lease, *leases) {
		json_object *object = put_object(builder, list, NULL);

		add_lease_fields(builder, object, lease);

		json_object *boards = put_list(builder, object, "boards");

		EACH_BOARD (board, session, lease)
			put_text(builder, boards, NULL, board->hardware.id);
		put_time(builder, object, "since", lease->created_at);
		put_bool(builder, object, "overdue", lease_is_overdue(lease));
		if (!lease->progress_done && !lease->progress_total) {
			put_null(builder, object, "progress");
			continue;
		}

		json_object *progress = put_object(builder, object, "progress");

		put_int(builder, progress, "done", lease->progress_done);
		put_int(builder, progress, "total", lease->progress_total);
	}
}

static void add_waiters(struct builder *builder, const struct claim_list *claims)
{
	json_object *list = put_list(builder, builder->root, "waiters");
	char request[1024] = "";

	EACH (claim, *claims) {
		bool has_ip = *wanted_image(claim->wanted).ip;

		TEXT_APPEND(request, "%s%s=%d%s%s", *request ? "," : "", claim->type, claim->count,
			    has_ip ? ":" : "", has_ip ? claim->wanted : "");
		if (claim + 1 < claims->items + claims->count && claim[1].token == claim->token)
			continue;

		json_object *object = put_object(builder, list, NULL);

		put_text(builder, object, "container", claim->container);
		put_text(builder, object, "user", claim->user);
		put_text(builder, object, "request", request);
		put_time(builder, object, "since", claim->since_at);
		request[0] = '\0';
	}
}

static void add_types(struct builder *builder, const struct session *session)
{
	json_object *list = put_list(builder, builder->root, "types");

	for (size_t i = 0; i < session->config->type_count; i++) {
		const struct type_config *type = &session->config->types[i];
		json_object *object = put_object(builder, list, NULL);
		int boards = 0, usable = 0, free = 0;

		EACH (board, session->boards) {
			if (strcasecmp(board->type, type->name) != 0)
				continue;
			boards += board->hardware.offered;
			usable += board_is_usable(board) && session->config->enabled;
			free += board_is_free(board) && session->config->enabled;
		}
		put_text(builder, object, "name", type->name);
		put_text(builder, object, "plugin", type->plugin);
		put_int(builder, object, "boards", boards);
		put_int(builder, object, "usable", usable);
		put_int(builder, object, "free", free);
	}
}

int describe_node(struct session *session, struct builder *builder)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	struct claim_list claims = { 0 };
	struct hierarchy found = session->hierarchy;
	json_object *root = builder->root;
	struct error ignored;

	if (session->store && (store_load_live_leases(session->store, &leases, session->err) < 0 ||
			       queue_load(session, &claims) < 0)) {
		free(claims.items);
		return -1;
	}
	if (found.version == CGROUP_AUTO)
		hierarchy_find(session->config->cgroup_version, &found, &ignored);
	put_bool(builder, root, "enabled", session->config->enabled);
	put_text(builder, root, "cgroup_version",
		 found.version == CGROUP_V1   ? "v1"
		 : found.version == CGROUP_V2 ? "v2"
					      : NULL);

	json_object *boards = put_list(builder, root, "boards");

	add_leases(builder, session, &leases);
	add_waiters(builder, &claims);

	json_object *withheld = put_list(builder, root, "withheld");

	EACH (board, session->boards) {
		bool shown = board->hardware.offered || board->lease;

		if (shown || board->hardware.present)
			describe_board(builder,
				       put_object(builder, shown ? boards : withheld, NULL),
				       session, board);
	}
	add_types(builder, session);
	free(claims.items);
	return 0;
}
