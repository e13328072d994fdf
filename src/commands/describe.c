/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/describe.h"

#include "board/labels.h"
#include "lease/grant/placement.h"
#include "node/ahead.h"
#include "node/boards.h"
#include "node/guards.h"
#include "node/leases.h"
#include "order/caller.h"
#include "store/wakeups.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/links.h"
#include "vendor/failure_log.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* Nobody announces that a process has ended, so what depends on one must be looked at again. */
#define RECHECK_PROCESSES_MS 1000

static void add_links(struct builder *builder, json_object *device, const struct board *board,
		      const struct node *node)
{
	CLEANUP(text_list_done) struct text_list links = { 0 };

	builder->failed |= !links_list(node, board->hardware.console, &links);
	if (!links.count)
		return;

	json_object *list = put_list(builder, device, "links");

	EACH (link, links)
		put_text(builder, list, NULL, *link);
}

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
		if (board_opens(board, node))
			add_links(builder, device, board, node);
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
	if (board_keeps_failing(board))
		text_format(text, size, "the last %d images have failed to load: %s",
			    board->contents.failures, board->contents.failure);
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
	put_text(builder, object, "name", board_name(session, board));
	put_text(builder, object, "type", board->type);
	if (board->hardware.offered || board->lease)
		put_text(builder, object, "state", board_state_name(board));
	put_text(builder, object, "ip", board->contents.ip);
	put_text(builder, object, "sha256", board->contents.sha256);
	put_text(builder, object, "container", board->container);
	add_devices(builder, object, &shown);
	put_text(builder, object, "model", board->hardware.model);
	put_text(builder, object, "part", board->hardware.part);
	put_labels(builder, object, session, board);
	put_text(builder, object, "card", board->hardware.card);
	put_text(builder, object, "console", board->hardware.console);
	if (board->hardware.numa_node >= 0)
		put_int(builder, object, "numa_node", board->hardware.numa_node);
	else
		put_null(builder, object, "numa_node");
	put_text(builder, object, "user", board->user);
	put_time(builder, object, "since", board->since_at);
	put_text(builder, object, "reason", reason);
	put_bool(builder, object, "failing", board_keeps_failing(board));
	add_temperature(builder, object, board->temperature);
}

enum variable {
	VARIABLE_BOARDS,
	VARIABLE_DEVICES,
	VARIABLE_IP,
	VARIABLE_SHA256,
	VARIABLE_CONSOLE
};

static const char *image_text(const struct board *board, enum variable variable)
{
	return variable == VARIABLE_IP ? board->contents.ip : board->contents.sha256;
}

static void print_devices(FILE *out, const struct board *board, const char **comma)
{
	for (size_t i = 0; i < board->hardware.node_count; i++) {
		const struct node *node = &board->hardware.nodes[i];

		if (!board_opens(board, node))
			continue;
		if (*node->path)
			fprintf(out, "%s%s", *comma, node->path);
		else
			fprintf(out, "%s%u:%u", *comma, node->device.major, node->device.minor);
		*comma = ",";
	}
}

/* Every holding of a lease that a call has just committed has its board in session->boards. */
static void print_variable(FILE *out, const struct session *session, const struct lease *lease,
			   enum variable variable)
{
	const struct board *first = NULL;
	const char *comma = "";
	bool all_alike = true, any_console = false;

	EACH (holding, lease->holdings) {
		const struct board *board = session_board(session, holding->board);

		first = first ?: board;
		any_console |= *board->hardware.console != '\0';
		all_alike &= text_equal(image_text(board, variable), image_text(first, variable));
	}
	EACH (holding, lease->holdings) {
		const struct board *board = session_board(session, holding->board);

		if (variable == VARIABLE_BOARDS)
			fprintf(out, "%s%s", board == first ? "" : ",", board->hardware.id);
		if (variable == VARIABLE_CONSOLE && any_console)
			fprintf(out, "%s%s", board == first ? "" : ",", board->hardware.console);
		if ((variable == VARIABLE_IP || variable == VARIABLE_SHA256) &&
		    (board == first || !all_alike))
			fprintf(out, "%s%s", board == first ? "" : ",",
				image_text(board, variable));
		if (variable == VARIABLE_DEVICES)
			print_devices(out, board, &comma);
	}
}

static void add_environment(struct builder *builder, const struct session *session,
			    const struct lease *lease, const struct text_list *env)
{
	static const char *const names[] = { "FPGALEASE_BOARDS", "FPGALEASE_DEVICES",
					     "FPGALEASE_IP", "FPGALEASE_IP_SHA256",
					     "FPGALEASE_CONSOLE" };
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
	put_string(builder, object, "FPGALEASE_LEASE", lease->container);
	EACH (entry, *env) {
		size_t length = strcspn(*entry, "=");
		AUTO_FREE char *name = strndup(*entry, length);

		builder->failed |= !name;
		if (name && (*entry)[length])
			put_string(builder, object, name, *entry + length + 1);
	}
}

static void add_time_left(struct builder *builder, json_object *object, const struct lease *lease)
{
	int64_t left_ms = lease->expires_ms - clock_boot_ms();

	put_time(builder, object, "ends", lease->expires_ms ? clock_wall_ms() + left_ms : 0);
	if (lease->expires_ms)
		put_real(builder, object, "time_left_s", left_ms > 0 ? left_ms / 1000.0 : 0);
	else
		put_null(builder, object, "time_left_s");
}

static void add_lease_fields(struct builder *builder, json_object *object,
			     const struct lease *lease)
{
	const struct lease_cgroup_list *cgroups = &lease->cgroups;
	char uid[24];

	TEXT_FORMAT(uid, "%lld", (long long)lease->owner);
	put_text(builder, object, "container", lease->container);
	put_text(builder, object, "state",
		 lease_state_name(lease->passable_ms ? LEASE_FETCHING : lease->state));
	put_int(builder, object, "attempt", lease->attempt);
	put_text(builder, object, "user", lease->user);
	put_text(builder, object, "owner",
		 !lease->owner        ? "root"
		 : *lease->owner_name ? lease->owner_name
				      : uid);
	put_tags(builder, object, lease->tags);
	put_bool(builder, object, "held", lease->held);
	put_text(builder, object, "cgroup",
		 cgroups->count ? cgroups->items[cgroups->count - 1].ref.path : NULL);
}

int describe_lease(struct session *session, const struct lease *lease, const struct text_list *env,
		   json_object **ret)
{
	struct builder builder;
	json_object *root = builder_begin(&builder);

	add_lease_fields(&builder, root, lease);
	add_time_left(&builder, root, lease);
	if (env)
		add_environment(&builder, session, lease, env);
	else
		put_object(&builder, root, "env");

	json_object *boards = put_list(&builder, root, "boards");

	EACH (holding, lease->holdings) {
		if (!session_board(session, holding->board))
			continue;

		json_object *object = put_object(&builder, boards, NULL);

		describe_board(&builder, object, session, session_board(session, holding->board));
		put_bool(&builder, object, "reprogrammed", holding->reprogrammed);
	}
	return builder_finish(&builder, ret, session->err);
}

static bool is_live_waiter(const struct session *session, const struct lease *waiter)
{
	return wakeup_state(session->config->state_dir, waiter->token) != WAITER_GONE;
}

/* A waiter that is fetching its image is in both lists. */
static int load_leases(struct session *session, struct lease_list *leases,
		       struct lease_list *waiters)
{
	size_t kept = 0;

	if (store_load_leases(session->store, LEASE_WAITING, LEASE_RELEASING, leases,
			      session->err) < 0)
		return -1;
	EACH (lease, *leases) {
		if (lease->state != LEASE_WAITING ||
		    (lease->passable_ms && is_live_waiter(session, lease)))
			leases->items[kept++] = *lease;
		else
			lease_done(lease);
	}
	leases->count = kept;
	return store_load_leases(session->store, LEASE_WAITING, LEASE_WAITING, waiters,
				 session->err);
}

/* A call that was killed has left its last progress in the store. */
static bool is_making_progress(const struct session *session, const struct lease *lease)
{
	return (lease->progress_done || lease->progress_total) && lease_is_attended(session, lease);
}

static json_object *add_leases(struct builder *builder, const struct session *session,
			       const struct lease_list *leases)
{
	json_object *list = put_list(builder, builder->root, "leases");

	EACH (lease, *leases) {
		json_object *object = put_object(builder, list, NULL);

		add_lease_fields(builder, object, lease);

		json_object *boards = put_list(builder, object, "boards");

		EACH (holding, lease->holdings)
			if (*holding->board)
				put_text(builder, boards, NULL, holding->board);
		put_time(builder, object, "since", lease->created_at);
		put_bool(builder, object, "overdue", lease_is_overdue(lease));
		if (!is_making_progress(session, lease)) {
			put_null(builder, object, "progress");
			continue;
		}

		json_object *progress = put_object(builder, object, "progress");

		put_int(builder, progress, "done", lease->progress_done);
		put_int(builder, progress, "total", lease->progress_total);
	}
	return list;
}

/* As TYPE=N[:IP],… */
static void format_request(const struct holding_list *holdings, char *text, size_t size)
{
	int count = 0;

	*text = '\0';
	EACH (holding, *holdings) {
		const struct holding *next = holding + 1;
		bool has_ip = *wanted_image(holding->wanted).ip;

		count++;
		if (next < holdings->items + holdings->count && !*holding->selector &&
		    !*next->selector && text_equal(next->type, holding->type) &&
		    text_equal(next->wanted, holding->wanted))
			continue;
		text_append(text, size, "%s%s=%d%s%s", *text ? "," : "", holding->type, count,
			    has_ip ? ":" : "", has_ip ? holding->wanted : "");
		count = 0;
	}
}

static void add_waiters(struct builder *builder, const struct session *session,
			const struct lease_list *waiters)
{
	json_object *list = put_list(builder, builder->root, "waiters");
	char request[1024];

	EACH (waiter, *waiters) {
		if (!is_live_waiter(session, waiter) || waiter->only_fetches)
			continue;

		json_object *object = put_object(builder, list, NULL);

		format_request(&waiter->holdings, request, sizeof(request));
		put_text(builder, object, "container", waiter->container);
		put_text(builder, object, "user", waiter->user);
		put_tags(builder, object, waiter->tags);
		put_text(builder, object, "request", request);
		where_format(waiter->where, request, sizeof(request));
		put_text(builder, object, "where", request);
		put_time(builder, object, "since", waiter->created_at);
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

static void add_load_ahead(struct builder *builder, json_object *object,
			   const struct session *session, const struct board *board)
{
	if (!ahead_works_on(session, board)) {
		put_null(builder, object, "load_ahead");
		return;
	}
	object = put_object(builder, object, "load_ahead");
	put_text(builder, object, "ip", session->node.ahead.ip);
	put_int(builder, object, "pid", session->node.ahead.process.pid);
}

static int add_boards(struct builder *builder, struct session *session)
{
	json_object *boards = put_list(builder, builder->root, "boards");
	json_object *withheld = put_list(builder, builder->root, "withheld");
	AUTO_FREE size_t *ranks = calloc(session->boards.count + 1, sizeof(*ranks));

	if (!ranks)
		return error_oom(session->err);
	if (placement_rank(session, ranks) < 0)
		return -1;
	EACH (board, session->boards) {
		bool shown = board->hardware.offered || board->lease;
		size_t rank = ranks[board - session->boards.items];

		if (!shown && !board->hardware.present)
			continue;

		json_object *object = put_object(builder, shown ? boards : withheld, NULL);

		describe_board(builder, object, session, board);
		add_load_ahead(builder, object, session, board);
		if (rank == NO_RANK)
			put_null(builder, object, "rank");
		else
			put_int(builder, object, "rank", rank);
	}
	return 0;
}

static void add_guards(struct builder *builder, const struct session *session)
{
	CLEANUP(text_list_done) struct text_list dirs = { 0 };
	json_object *list = put_list(builder, builder->root, "guards");

	builder->failed |= !guards_list(session, &dirs);
	EACH (dir, dirs)
		put_text(builder, list, NULL, *dir);
}

static void keep_sooner(int64_t *soonest_ms, int64_t ms)
{
	if (ms > 0 && ms < *soonest_ms)
		*soonest_ms = ms;
}

/* How soon what is shown may change although nothing is written to the store, or INT64_MAX. */
static int64_t recheck_ms(const struct session *session, const struct lease_list *leases)
{
	int64_t soonest_ms = INT64_MAX;

	EACH (lease, *leases) {
		keep_sooner(&soonest_ms, lease->expires_ms - clock_boot_ms());
		if (lease->state == LEASE_RELEASING || is_making_progress(session, lease))
			keep_sooner(&soonest_ms, RECHECK_PROCESSES_MS);
	}
	EACH (board, session->boards) {
		const struct type_config *type = session_type_of(session, board);

		if (type && board_is_free(board))
			keep_sooner(&soonest_ms,
				    type->min_reprogram_interval_ms - placement_rested_ms(board));
		if ((board->quarantined && board->quarantine_end == ENDS_WITH_TOOL) ||
		    ahead_works_on(session, board))
			keep_sooner(&soonest_ms, RECHECK_PROCESSES_MS);
	}
	return soonest_ms;
}

/* The revision is a hash of the fields that have been added so far, and of the time limits. */
static void add_revision(struct builder *builder, const struct lease_list *leases)
{
	const char *text = json_object_to_json_string_ext(builder->root, JSON_C_TO_STRING_PLAIN);
	uint64_t hash = text_hash(text ?: "");
	char revision[17];

	builder->failed |= !text;
	EACH (lease, *leases)
		hash = hash * 31 + lease->expires_ms;
	TEXT_FORMAT(revision, "%016" PRIx64, hash);
	put_text(builder, builder->root, "revision", revision);
}

int describe_node(struct session *session, struct builder *builder)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	CLEANUP(lease_list_done) struct lease_list waiters = { 0 };
	struct hierarchy found = session->hierarchy;
	json_object *root = builder->root;
	struct error ignored;

	if (session->store && load_leases(session, &leases, &waiters) < 0)
		return -1;
	if (found.version == CGROUP_AUTO)
		hierarchy_find(session->config->cgroup_version, &found, &ignored);
	put_bool(builder, root, "enabled", session->config->enabled);
	put_text(builder, root, "cgroup_version",
		 found.version == CGROUP_V1   ? "v1"
		 : found.version == CGROUP_V2 ? "v2"
					      : NULL);

	/* Before the fields, so that a moment which passes while they are added is not missed. */
	int64_t soonest_ms = recheck_ms(session, &leases);

	if (add_boards(builder, session) < 0)
		return -1;

	json_object *listed = add_leases(builder, session, &leases);

	add_types(builder, session);
	add_guards(builder, session);
	add_revision(builder, &leases);
	for (size_t i = 0; i < leases.count && !builder->failed; i++)
		add_time_left(builder, json_object_array_get_idx(listed, i), &leases.items[i]);
	add_waiters(builder, session, &waiters);
	put_text(builder, root, "disk_problem", store_disk_problem(session->config->state_dir));
	if (soonest_ms == INT64_MAX)
		put_null(builder, root, "recheck_s");
	else
		put_real(builder, root, "recheck_s", soonest_ms / 1000.0);
	return 0;
}
