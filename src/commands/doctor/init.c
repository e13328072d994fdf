/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a node-resource.ini for what the plugins find. Lines to be switched on begin with ';'. */
#include "commands/doctor/probe.h"
#include "commands/operations.h"
#include "config/write.h"
#include "paths.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#define WIDTH 98
#define NAME_LENGTH 48
#define USUAL_REPOSITORY "/srv/bitstreams"

struct draft {
	struct session *session;
	const struct probe_result *plugins;
	FILE *out;
	char types[CONFIG_MAX_TYPES][TYPE_NAME_SIZE];
	size_t type_count;
};

/*
 * Writes only plain ASCII, so that text from a plugin cannot end the comment or continue it on the
 * next line.
 */
PRINTF_LIKE(2, 3)
static void comment(struct draft *draft, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *at = text; *at; at++)
		if (*at < ' ' || *at > '~' || *at == '\\')
			*at = '?';
	for (const char *rest = text; *rest; rest += strspn(rest, " ")) {
		const char *space = strlen(rest) > WIDTH ? memrchr(rest, ' ', WIDTH) : NULL;
		size_t length = space ? (size_t)(space - rest) : strlen(rest);

		fprintf(draft->out, "# %.*s\n", (int)length, rest);
		rest += length;
	}
}

static void write_items(struct draft *draft, char *const *items, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *quote = strchr(items[i], '"')        ? "'"
				    : strpbrk(items[i], " ,;#'") ? "\""
								 : "";

		fprintf(draft->out, "%s%s%s%s", i ? ", " : "", quote, items[i], quote);
	}
	fputc('\n', draft->out);
}

static void write_list(struct draft *draft, const char *key, char *const *items, size_t count)
{
	if (count == 0)
		return;
	fprintf(draft->out, "%s = ", key);
	write_items(draft, items, count);
}

static void write_unless(struct draft *draft, const char *key, char *value, const char *usual)
{
	if (!text_equal(value, usual))
		write_list(draft, key, &value, 1);
}

/*
 * Keeps the present file's directories, cgroups and repositories, with their keys and credentials.
 */
static void write_places(struct draft *draft)
{
	const struct config *config = draft->session->config;

	write_unless(draft, "state_dir", config->state_dir, DEFAULT_STATE_DIR);
	write_unless(draft, "plugin_dir", config->plugin_dir, DEFAULT_PLUGIN_DIR);
	write_unless(draft, "cgroup_parent", config->cgroup_parent, "fpgalease");
	if (config->cgroup_version != CGROUP_AUTO)
		fprintf(draft->out, "cgroup_version = v%d\n",
			config->cgroup_version == CGROUP_V1 ? 1 : 2);
	fputc('\n', draft->out);
	comment(draft, "Directories and http(s) addresses that hold images as [TYPE/]ID.EXT.");
	if (!config->ip_repository.count)
		fprintf(draft->out, "%sip_repository = " USUAL_REPOSITORY "\n",
			access(USUAL_REPOSITORY, F_OK) == 0 ? "" : ";");
	write_list(draft, "ip_repository", config->ip_repository.items,
		   config->ip_repository.count);
	write_list(draft, "ip_trusted_keys", config->ip_trusted_keys.items,
		   config->ip_trusted_keys.count);
	write_unless(draft, "ip_credentials", config->ip_credentials, NULL);
	write_unless(draft, "ip_ca_file", config->ip_ca_file, NULL);
}

static void write_guard(struct draft *draft)
{
	static const char *const schedulers[] = { "system.slice/slurmstepd.scope", "slurm",
						  "system.slice/condor.service", "htcondor",
						  "hadoop-yarn" };
	const struct config *config = draft->session->config;
	char dir[CGROUP_PATH_SIZE], parent[CGROUP_PATH_SIZE], found[256] = "";
	struct hierarchy hierarchy = { 0 };
	struct error ignored;
	bool known = hierarchy_find(config->cgroup_version, &hierarchy, &ignored) == 0 &&
		     cgroup_locate(&hierarchy, config->cgroup_parent, parent, &ignored) == 0;

	for (size_t i = 0; known && i < COUNT_OF(schedulers); i++)
		if (cgroup_locate(&hierarchy, schedulers[i], dir, &ignored) == 0 &&
		    access(dir, F_OK) == 0 &&
		    (hierarchy.version == CGROUP_V2 || !cgroup_is_within(parent, dir)))
			TEXT_APPEND(found, ", %s", schedulers[i]);
	fputc('\n', draft->out);
	comment(draft, "A guard closes the boards to everything beneath these cgroups but their "
		       "holders. The default, auto, guards " LOGIN_CGROUP ", so that a login needs "
		       "a lease. With none, only a node's mode keeps logins from a board.");
	if (hierarchy.version == CGROUP_V1)
		comment(draft, "On cgroup v1, as here, keep cgroup_parent outside the guard.");
	if (config->guard.count == 0 && config->auto_guard != AUTO_GUARD_OFF) {
		fprintf(draft->out, ";guard = auto%s\n", found);
		return;
	}
	fprintf(draft->out, "guard = %s",
		config->auto_guard == AUTO_GUARD_ON ? "auto, "
		: config->guard.count               ? ""
						    : "none");
	write_items(draft, config->guard.items, config->guard.count);
}

/* Whether `allowed` reads the text as one part of that form, as it does not an id such as "a+b". */
static bool reads_as(const char *text, unsigned int form)
{
	struct config *config = NULL;
	struct error ignored;
	char file[512];

	TEXT_FORMAT(file, "[type.T]\nplugin = p\nallowed = %s\n", text);
	if (!hardware_is_id(text) || config_parse("/", file, strlen(file), &config, &ignored) < 0)
		return false;

	const struct allowed_entry *entry = config->types->allowed;
	bool same = config->types->allowed_count == 1 && entry->part_count == 1 &&
		    entry->parts->form == form && strcasecmp(entry->parts->text, text) == 0;

	config_free(config);
	return same;
}

static bool name_board(const struct hardware *board, char name[NODE_PATH_SIZE])
{
	if (reads_as(board->id, ALLOWED_ID))
		return text_copy(name, NODE_PATH_SIZE, board->id);
	for (size_t i = 0; i < board->node_count; i++) {
		const struct node *node = &board->nodes[i];

		if (node->role == FPGALEASE_NODE_SHARED)
			continue;
		if (reads_as(node->path, ALLOWED_PATH))
			return text_copy(name, NODE_PATH_SIZE, node->path);
		if (!*node->path && node->device.kind == 'c')
			return text_format(name, NODE_PATH_SIZE, "%u:%u", node->device.major,
					   node->device.minor);
	}
	return false;
}

static bool is_taken(const struct draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->type_count; i++)
		if (strcasecmp(draft->types[i], name) == 0)
			return true;
	return false;
}

static const char *name_type(struct draft *draft, const char *model, const char *plugin)
{
	char stem[NAME_LENGTH + 2] = "", *name = draft->types[draft->type_count];
	size_t length = 0;

	for (const char *at = *model ? model : plugin; *at && length < NAME_LENGTH; at++) {
		if (isascii(*at) && isalnum(*at))
			stem[length++] = *at;
		else if (length && isalnum(stem[length - 1]))
			stem[length++] = *at == '_' ? '_' : '-';
	}
	if (length && !isalnum(stem[length - 1]))
		stem[--length] = '\0';
	if (!length)
		TEXT_COPY(stem, "FPGA");
	text_copy(name, TYPE_NAME_SIZE, stem);
	for (int number = 2; is_taken(draft, name); number++)
		text_format(name, TYPE_NAME_SIZE, "%s-%d", stem, number);
	draft->type_count++;
	return name;
}

static bool is_like(const struct hardware *board, const struct hardware *first)
{
	return board->offered && text_equal(board->model, first->model);
}

static void write_allowed(struct draft *draft, const struct probed_plugin *plugin,
			  const struct hardware *first)
{
	char name[NODE_PATH_SIZE];
	size_t alike = 0, named = 0;

	EACH (board, plugin->discovery.found)
		alike += is_like(board, first);
	if (alike == plugin->discovery.found.count) {
		fputs("allowed = auto\n", draft->out);
		return;
	}
	EACH (board, plugin->discovery.found)
		if (is_like(board, first) && name_board(board, name))
			fprintf(draft->out, "%s%s", named++ ? ",\n    " : "allowed = ", name);
	fputs(named ? "\n" : "count = 0\n", draft->out);
	if (named < alike)
		comment(draft, "Left out, as `allowed` cannot name them: %zu.", alike - named);
}

static void write_type(struct draft *draft, const struct probed_plugin *plugin,
		       const struct hardware *first)
{
	fputc('\n', draft->out);
	EACH (board, plugin->discovery.found) {
		if (!is_like(board, first))
			continue;
		comment(draft, "Found %s%s%s", board->id, *board->model ? ": " : "", board->model);
		EACH (other, *draft->plugins)
			if (other != plugin && probe_find_same(other, board))
				comment(draft, "The plugin %s could drive it instead.",
					other->name);
	}
	if (draft->type_count == CONFIG_MAX_TYPES) {
		comment(draft, "Left out: a file has at most %d types.", CONFIG_MAX_TYPES);
		return;
	}
	fprintf(draft->out, "[type.%s]\nplugin = %s\n",
		name_type(draft, first->model, plugin->name), plugin->name);
	write_allowed(draft, plugin, first);
	if (plugin->missing_tool.code)
		comment(draft, "Before it can program: %s", plugin->missing_tool.message);
	EACH (hint, plugin->info->hints)
		comment(draft, "%s", *hint);
	if (!(plugin->info->flags & FPGALEASE_PLUGIN_WIPES_MEMORY))
		fputs(";scrub_ip = wipe\n", draft->out);
	comment(draft,
		"For shorter waits, load idle boards ahead of demand, and let a waiter whose "
		"image is loaded go first. That costs more loads, and changes the order.");
	fputs(";load_ahead = true\n;max_overtakes = 8\n", draft->out);
}

static void write_types(struct draft *draft, const struct probed_plugin *plugin)
{
	const struct vendor_call *discovery = &plugin->discovery;

	/*
	 * A plugin that fails only for lack of settings, as `command` does, is not worth a comment.
	 */
	if (vendor_failed(discovery) && discovery->error.reason != REASON_SETTING) {
		fputc('\n', draft->out);
		comment(draft, "The plugin %s failed: %s", plugin->name, discovery->error.message);
	}
	EACH (board, discovery->found) {
		const struct hardware *first = discovery->found.items;

		while (first < board && !is_like(first, board))
			first++;
		if (board->offered && first == board)
			write_type(draft, plugin, first);
	}
}

/* Its lines begin with '#', since they do not work until the operator has filled them in. */
static void write_command_template(struct draft *draft)
{
	comment(draft, "No board was found: check that its driver is loaded. If a tool of your own "
		       "programs it, remove the # from the lines below, and put in your devices "
		       "and tools. Commas separate boards, and + joins the nodes of one. Only "
		       "plugin, allowed and program are required. Have program record {ip} and "
		       "{sha256}, and loaded print both, so that two builds of one IP are told "
		       "apart. scrub removes what the board's last user left.");
	comment(draft, "Then set ip_repository above, and try: fpgalease ip add GEMM.bin; "
		       "fpgalease run --request LAB=1:GEMM -- PROGRAM");
	fputs("#[type.LAB]\n"
	      "#plugin = command\n"
	      "#allowed = /dev/lab0, /dev/lab1\n"
	      "#program = /usr/local/bin/lab-load {device} {image} {ip} {sha256}\n"
	      "#loaded = /usr/local/bin/lab-which {device}\n"
	      "#scrub = /usr/local/bin/lab-wipe {device}\n"
	      "#extension = bin\n\n",
	      draft->out);
}

static void write_file(struct draft *draft)
{
	comment(draft,
		"Written by fpgalease init; node-resource.ini(5) has every key. With --write it is "
		"saved as %s, unless that file has been edited. After a change, run fpgalease "
		"bootstrap and fpgalease doctor.",
		draft->session->config->path);
	comment(draft, "Remove the ; before a line to use it.");
	if (!draft->plugins->idle)
		comment(draft,
			"Boards that a plugin must open to find are left out. For those, run "
			"init as root while there is no lease.");
	fputs("\n[fpga]\nenabled = true\n", draft->out);
	write_places(draft);
	write_guard(draft);
	fputc('\n', draft->out);
	comment(draft,
		"Jobs ask for a type by its name, which is yours to change: --request NAME=1.");
	comment(draft,
		"Most plugins cannot wipe a board's DRAM between tenants. Where a type below has a "
		"line for scrub_ip, put a design that does in the repository, and name it there.");
	EACH (plugin, *draft->plugins)
		write_types(draft, plugin);
	if (draft->type_count)
		return;
	fputc('\n', draft->out);
	write_command_template(draft);
	comment(draft, "To try it with no hardware, these simulated boards have a real fence:");
	fputs(";[type.SIM]\n;plugin = sim\n;boards = 2\n", draft->out);
}

int op_init(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(probe_result_done) struct probe_result plugins = { 0 };
	struct draft draft = { session, &plugins };
	const char *path = session->caller->config_path;
	bool readable = session->config != NULL, write = false;
	struct error unreadable = *session->err;
	AUTO_FREE char *text = NULL;
	struct builder builder;
	size_t size;

	if (request_switch(request, "write", &write, session->err) < 0 ||
	    (write && config_check_unedited(path, session->err) < 0))
		return -1;
	if (!readable) {
		session_log(session, LOG_WARNING, "the present file is ignored: %s",
			    unreadable.message);
		if (config_parse(path, "", 0, &session->config, session->err) < 0)
			return -1;
	}
	if (probe_plugins(session, readable, &plugins) < 0)
		return -1;
	draft.out = open_memstream(&text, &size);
	if (!draft.out)
		return error_oom(session->err);
	write_file(&draft);

	bool failed = ferror(draft.out);

	if (fclose(draft.out) != 0 || failed || !text)
		return error_oom(session->err);
	if (write && config_write(path, text, session->err) < 0)
		return -1;

	json_object *root = builder_begin(&builder);

	put_string(&builder, root, "config", text);
	put_text(&builder, root, "path", write ? path : NULL);
	put_int(&builder, root, "types", (int64_t)draft.type_count);
	return builder_finish(&builder, ret, session->err);
}
