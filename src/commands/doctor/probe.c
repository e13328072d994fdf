/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/doctor/probe.h"

#include "commands/doctor/doctor.h"
#include "store/holders.h"

#include <fcntl.h>
#include <string.h>

#define PROBE_TIMEOUT_MS 60000

void probe_result_done(struct probe_result *result)
{
	EACH (plugin, *result) {
		vendor_call_done(&plugin->discovery);
		free(plugin->type.plugin_path);
	}
	free(result->items);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct probed_plugin *)a)->name,
		      ((const struct probed_plugin *)b)->name);
}

static int list_plugins(struct session *session, struct probe_result *ret)
{
	const char *plugin_dir = session->config->plugin_dir;
	AUTO_CLOSEDIR DIR *dir = opendir(plugin_dir);

	if (!dir)
		return error_raise(session->err, REASON_SETTING,
				   "install them, or correct plugin_dir",
				   "cannot list the plugins in %s: %m", plugin_dir);
	for (struct dirent *file; (file = readdir(dir));) {
		const char *suffix = strrchr(file->d_name, '.');

		if (!text_equal(suffix, ".so") || !text_is_id(file->d_name))
			continue;

		struct probed_plugin *plugin = APPEND(ret->items, ret->count);
		char *path;

		if (!plugin || asprintf(&path, "%s/%s", plugin_dir, file->d_name) < 0)
			return error_oom(session->err);
		plugin->type.plugin_path = path;
		TEXT_FORMAT(plugin->name, "%.*s", (int)(suffix - file->d_name), file->d_name);
	}
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(*ret->items), by_name);
	return 0;
}

/* If so, it stays so until the session closes: no lease begins without its type's lock. */
static bool is_idle(struct session *session)
{
	const struct config *config = session->config;
	struct doctor reader = { session, config };
	struct token_list holders = { 0 };
	char path[PATH_MAX];
	struct error err;

	TEXT_FORMAT(path, "%s/locks", config->state_dir);
	session->locks = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	for (size_t i = 0; session->locks >= 0 && i < config->type_count; i++)
		if (!lock_try(session->locks, LOCK_TYPE, config->types[i].name, false))
			return false;

	bool idle = doctor_read_store(&reader, &err) == 0
			    ? reader.leases.count == 0
			    : err.code == FPGALEASE_UNAVAILABLE &&
				      holder_list(config->state_dir, &holders, &err) == 0 &&
				      holders.count == 0;

	lease_list_done(&reader.leases);
	free(holders.items);
	return idle;
}

static void probe_one(struct session *session, struct probed_plugin *plugin, bool idle)
{
	plugin->type.name = plugin->type.plugin = plugin->name;
	plugin->type.count = -1;
	plugin->type.probe_timeout_ms = plugin->type.program_timeout_ms = PROBE_TIMEOUT_MS;
	plugin->discovery = (struct vendor_call){ VENDOR_DISCOVER, &plugin->type, .flag = idle };
	vendor_run(session->vendor, &plugin->discovery, 1);
	vendor_rest(session->vendor);
	plugin->info = vendor_plugin(session->vendor, &plugin->type);
	if (vendor_failed(&plugin->discovery) || !plugin->info) {
		vendor_call_done(&plugin->discovery);
		return;
	}
	EACH (tool, plugin->info->tools)
		if (doctor_find_tool(*tool, &plugin->missing_tool) < 0)
			break;
}

const struct hardware *probe_find_same(const struct probed_plugin *plugin,
				       const struct hardware *board)
{
	EACH (own, plugin->discovery.found)
		if (text_equal(own->id, board->id) || hardware_overlaps(own, board))
			return own;
	return NULL;
}

/* Having its tools counts most, then reading back, which spares programming, then fencing more. */
static size_t fitness(const struct probed_plugin *plugin, const struct hardware *board)
{
	size_t rank =
		2 * !plugin->missing_tool.code + !!(plugin->info->operations & 1u << VENDOR_LOADED);

	return rank * (MAX_NODES_PER_BOARD + 1) + board->node_count;
}

static bool is_best(const struct probe_result *result, const struct probed_plugin *plugin,
		    const struct hardware *board)
{
	EACH (rival, *result) {
		const struct hardware *same =
			rival == plugin ? NULL : probe_find_same(rival, board);

		if (same && fitness(rival, same) + (rival < plugin) > fitness(plugin, board))
			return false;
	}
	return true;
}

int probe_plugins(struct session *session, bool store_is_known, struct probe_result *ret)
{
	session->vendor = vendor_new(session->config, NULL, false, &session->observer);
	if (!session->vendor)
		return error_oom(session->err);
	if (list_plugins(session, ret) < 0)
		return -1;
	ret->idle = store_is_known && geteuid() == 0 && is_idle(session);
	if (!ret->idle)
		close_at(&session->locks);
	/* One at a time, since two of them may open the same card. */
	EACH (plugin, *ret)
		probe_one(session, plugin, ret->idle);
	close_at(&session->locks);
	EACH (plugin, *ret)
		EACH (board, plugin->discovery.found)
			board->offered = is_best(ret, plugin, board);
	return session_check_cancel(session);
}
