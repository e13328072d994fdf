/* SPDX-License-Identifier: Apache-2.0 */
/* Every command and flag. Parsing and --help both come from here. */
#include "cli/commands.h"

#include "paths.h"

#define FLAGS(...) ((const struct flag *const[]){ __VA_ARGS__, NULL })
#define FLAG(...) (&(const struct flag){ __VA_ARGS__ })

const struct flag global_flags[] = {
	{ "config", "FILE", "by default $FPGALEASE_CONFIG, else " DEFAULT_CONFIG, .own = true },
	{ "json", NULL, "print one JSON object, also on failure", .own = true },
	{ "help", NULL, "print this help", .own = true },
	{ "version", NULL, "print the version", .own = true },
	{ NULL },
};

static const struct flag container = { "container", "ID",
				       "the container, as its executor names it" };
static const struct flag request = {
	"request", "TYPE=N[:IP]",
	"N boards of a type, carrying that IP; repeat it, or join several with commas",
	.repeats = true
};
static const struct flag board = { "board", "ID", "a board that is already chosen; may be repeated",
				   .repeats = true };
static const struct flag ip = { "ip", "IP", "the IP to load; by default $" IP_VARIABLE };
static const struct flag image = { "image", "FILE", "load the user's own file instead of an IP" };
static const struct flag reprogram = { "reprogram", NULL, "load it even if the board carries it" };
static const struct flag user = { "user", "NAME", "whose lease it is" };
static const struct flag account = {
	"account", "NAME",
	"the local account that reads --image and gets the device nodes, if not the user's"
};
static const struct flag attempt = { "attempt", "N",
				     "a lower attempt than the one on record is refused" };
static const struct flag wait_for = { "wait", "SECONDS", "queue this long for busy boards" };
static const struct flag start_timeout = { "start-timeout", "SECONDS",
					   "how long the lease may stay without a process" };
static const struct flag type = { "type", "TYPE", "for this type of board alone" };
static const struct flag output = { "output", "FILE",
				    "replace this file atomically instead of printing",
				    .own = true };
static const struct flag board_operand = { "board", "BOARD" };
static const struct flag file_operand = { "file", "FILE" };

#define REQUEST_FLAGS &request, &board, &ip, &image, &reprogram, &attempt, &wait_for
#define REQUEST "[--request TYPE=N[:IP]]... [FLAG]..."

const struct command commands[] = {
	{
		.name = "run",
		.synopsis = REQUEST " -- PROGRAM [ARG]...",
		.summary = "Run a program with boards, then release them",
		.details =
			"Signals are passed on. It exits as the program did (128 + N for signal "
			"N), with 125 for its own failures, 126 if the program cannot be executed "
			"and 127 if it is not found.\n\n"
			"Example: fpgalease run --request MCP=1:GEMM -- ./app",
		.flags = FLAGS(REQUEST_FLAGS, FLAG("user", "NAME", "run the program as this user"),
			       FLAG("container", "ID", "the lease's name; by default a new one")),
		.executes = true,
		.failure_status = EXIT_RUN_FAILED,
		.act = act_run,
	},
	{
		.name = "status",
		.synopsis = "[--watch | --check]",
		.summary = "Show who has which board, and who waits",
		.flags = FLAGS(
			FLAG("watch", NULL, "keep it up to date until interrupted", .own = true),
			FLAG("check", NULL,
			     "exit 69 with the reason if a type has fewer usable boards than "
			     "it offers",
			     .own = true)),
		.act = act_status,
	},
	{
		.name = "bootstrap",
		.summary = "Find the boards, reclaim dead leases and refresh fences",
		.details = "Safe at any time. Other commands run it themselves after a reboot or a "
			   "change of configuration.",
		.show = show_bootstrap,
	},
	{
		.name = "reserve",
		.synopsis = "--container ID " REQUEST,
		.summary = "Set boards aside for a container",
		.details =
			"Nothing is programmed or fenced until a pre-start with the same request.",
		.flags = FLAGS(&container, REQUEST_FLAGS, &user, &account, &start_timeout),
		.show = show_lease,
	},
	{
		.name = "pre-start",
		.synopsis = "--container ID " REQUEST,
		.summary = "Lease, program and fence boards for a container",
		.details = "Repeating it gives the same lease. With neither --pid nor --cgroup it "
			   "makes a cgroup for the container to join. A container that asks for "
			   "nothing is fenced off every board.\n\n"
			   "Example: fpgalease pre-start --container c0 --request MCP=1:GEMM --pid "
			   "4242",
		.flags = FLAGS(
			&container, REQUEST_FLAGS, &user, &account, &start_timeout,
			FLAG("pid", "PID", "move this process into a fenced child of its cgroup"),
			FLAG("cgroup", "DIR", "fence this cgroup, which is the executor's"),
			FLAG("fence", "later",
			     "only program; a repeat with --pid or --cgroup then fences")),
		.show = show_lease,
	},
	{
		.name = "enter",
		.synopsis = "--container ID [FLAG]... -- PROGRAM [ARG]...",
		.summary = "Execute a program under a started lease",
		.details =
			"The program is fenced and gets the lease's environment. It exits 126 if "
			"the program cannot be executed and 127 if it is not found.",
		.flags =
			FLAGS(&container, FLAG("user", "NAME", "become this user first"), &account),
		.executes = true,
		.act = act_enter,
	},
	{
		.name = "load",
		.synopsis = "--container ID (--ip IP | --image FILE) [FLAG]...",
		.summary = "Reprogram the boards of a running lease",
		.flags = FLAGS(&container, &ip, &image, &reprogram, &account, &attempt),
		.show = show_lease,
	},
	{
		.name = "reacquire",
		.synopsis = "--container ID [--attempt N]",
		.summary = "Check a lease and apply its fence again",
		.details = "For an executor that has restarted.",
		.flags = FLAGS(&container, &attempt),
		.show = show_lease,
	},
	{
		.name = "post-complete",
		.synopsis = "--container ID [--attempt N]",
		.summary = "Release a container's boards",
		.details = "Processes left in a cgroup that fpgalease made are killed. In the "
			   "executor's own cgroup nothing is, and the boards are free once it is "
			   "empty. An unknown container is a success.",
		.flags = FLAGS(&container, &attempt),
		.show = show_release,
	},
	{
		.name = "teardown",
		.synopsis = "[--force]",
		.summary = "Release every lease",
		.flags = FLAGS(FLAG("force", NULL, "even those whose containers still run")),
		.show = show_teardown,
	},
	{
		.name = "drain",
		.synopsis = "BOARD [--reason TEXT]",
		.summary = "Take a board out of service",
		.details =
			"Its holder keeps it to the end of the lease. A drain outlasts a reboot.",
		.flags = FLAGS(FLAG("reason", "TEXT", "why, for status to show")),
		.operand = &board_operand,
		.show = show_board,
	},
	{
		.name = "resume",
		.synopsis = "BOARD",
		.summary = "Put a drained or quarantined board back in service",
		.operand = &board_operand,
		.show = show_board,
	},
	{
		.name = "history",
		.synopsis = "[--usage | --timeline FILE] [FLAG]...",
		.summary = "List what happened, add up usage, or draw it",
		.details = "A TIME is an age (90s, 15m, 2h, 7d, 4w, 1h30m), a date (2025-03-01, "
			   "meaning its start), or a date and time (2025-03-01T14:30:00Z). Without "
			   "a zone it is local.\n\n"
			   "Example: fpgalease history --usage --since 30d --csv",
		.flags = FLAGS(
			FLAG("container", "ID", "only this container"),
			FLAG("board", "ID", "only this board"),
			FLAG("user", "NAME", "only this user"),
			FLAG("since", "TIME", "nothing earlier", .own = true),
			FLAG("until", "TIME", "nothing later", .own = true),
			FLAG("limit", "N", "only the latest N events"),
			FLAG("usage", NULL, "board-hours by user and by IP", .own = true),
			FLAG("csv", NULL, "print the events or the usage as CSV", .own = true),
			FLAG("timeline", "FILE", "draw each board's leases and loads as SVG",
			     .own = true)),
		.act = act_history,
	},
	{
		.name = "metrics",
		.synopsis = "[--output FILE]",
		.summary = "Print metrics for Prometheus",
		.flags = FLAGS(&output),
		.show = show_metrics,
	},
	{
		.name = "doctor",
		.summary = "Check this node, and say how to mend what is wrong",
		.details = "It changes nothing. It exits 69 if something is broken, and 0 if there "
			   "are only warnings.",
		.show = show_doctor,
	},
	{
		.name = "init",
		.synopsis = "[--write]",
		.summary = "Print or write a node-resource.ini for the boards found here",
		.flags = FLAGS(FLAG("write", NULL,
				    "save it as the configuration file, if there is none or only "
				    "the untouched sample")),
		.show = show_init,
	},
	{
		.name = "export",
		.synopsis = "FORMAT [--output FILE] [--per-type]",
		.summary = "Describe the boards to an engine or a scheduler",
		.details = "Formats:\n"
			   "  cdi              a Container Device Interface file\n"
			   "  slurm-gres       lines for gres.conf\n"
			   "  yarn-attributes  the loaded IPs, as node attributes\n"
			   "  yarn-resources   the NodeManager's resource XML",
		.flags = FLAGS(&output, FLAG("per-type", NULL,
					     "yarn-resources: name the first type "
					     "yarn.io/fpga-TYPE too, not yarn.io/fpga",
					     .own = true)),
		.operand = FLAG("format", "FORMAT", .own = true),
		.act = act_export,
	},
	{
		.name = "ip add",
		.synopsis = "FILE [--ip IP] [--type TYPE] [--force]",
		.summary = "Copy an image into the repository",
		.flags = FLAGS(FLAG("ip", "IP", "its id; by default from the file's name"), &type,
			       FLAG("force", NULL, "replace an image that has this id")),
		.operand = &file_operand,
		.show = show_ip_add,
	},
	{
		.name = "ip list",
		.synopsis = "[--type TYPE]",
		.summary = "List the images that can be requested",
		.flags = FLAGS(&type),
		.show = show_ip_list,
	},
	{
		.name = "ip inspect",
		.synopsis = "FILE",
		.summary = "Show an image's format, identity and target",
		.operand = &file_operand,
		.show = show_ip_inspect,
	},
	{
		.name = "ip prefetch",
		.synopsis = "IP... [--type TYPE] [--load]",
		.summary = "Fetch images ahead of demand",
		.flags = FLAGS(&type, FLAG("load", NULL, "also program an idle board with each")),
		.operand = FLAG("ip", "IP", .repeats = true),
		.show = show_ip_prefetch,
	},
	{
		.name = "ip prune",
		.synopsis = "[--all]",
		.summary = "Trim the image cache",
		.flags = FLAGS(FLAG("all", NULL, "remove every image that is not in use")),
		.show = show_ip_prune,
	},
	{ NULL },
};
