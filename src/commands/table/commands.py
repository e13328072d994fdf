# SPDX-License-Identifier: Apache-2.0
"""Every command and flag.

The build makes the parser's table, --help, the engine's list of operations and their keys, the
completions and the man page from this file. After a change, run generate.py, which is beside it,
to bring docs/commands.md up to date.
"""

from dataclasses import replace

from model import Command, Flag, Operation

GLOBAL_FLAGS = [
    Flag("config", "FILE", """The configuration file. By default `$FPGALEASE_CONFIG`, else
         `SYSCONFDIR/fpgalease/node-resource.ini`.""", offer="file", own=True),
    Flag("json", "", "Print one JSON object, also on failure.", own=True),
    Flag("verbose", "", """Print each [plugin call and tool](troubleshooting.md#watching-a-plugin),
         with its result and time."""),
    Flag("help", "", "Print the command's help.", own=True),
    Flag("version", "", "Print the version.", own=True),
]

CONTAINER = Flag("container", "ID", "The lease's id.", offer="container", alias="lease",
                 required=True)
OWN_LEASE = replace(CONTAINER, text="""The lease. By default `$FPGALEASE_LEASE`, else the caller's
                    only lease.""", from_environment="FPGALEASE_LEASE", required=False)
IP = Flag("ip", "IP", """The IP to load, or `IP@sha256:HEX` for one exact
          [build of it](images.md). By default `$REQUESTED_FPGA_IP_ID`, unless that is empty or
          `--image` is given.""", offer="ip")
IMAGE = Flag("image", "FILE", """Load the user's own file instead of an IP, where the type has
             `user_images`.""", offer="file")
REPROGRAM = Flag("reprogram", "", "Load the image even if the board carries it already.")
ATTEMPT = Flag("attempt", "N", """The executor's number for this start of the container. A lower
               one than the one on record is `stale`; a higher one replaces it.""")
TAG = Flag("tag", "KEY=VALUE", """Note what the lease is for, such as a commit, in its
           [record](monitoring.md#the-record-of-a-job). Every user can read tags. May be
           repeated.""", repeats=True)
USER = Flag("user", "NAME", "Whose lease it is.", offer="user")
ACCOUNT = Flag("account", "NAME", """The local account that reads `--image` and gets the device
               nodes, where that is not the user's.""", offer="user")
START_TIMEOUT = Flag("start-timeout", "DURATION", """How long the lease may stay without a
                     process. A bare number is seconds.""")
TYPE = Flag("type", "TYPE", "Only for this type of board.", offer="type")
OUTPUT = Flag("output", "FILE", "Replace this file atomically instead of printing.",
              offer="file", own=True)
OWN_BOARD = Flag("board", "ID", "Only this one of the lease's boards. May be repeated.",
                 offer="id", repeats=True)
BOARD_OPERAND = Flag("board", "BOARD", offer="id")
FILE_OPERAND = Flag("file", "FILE", offer="file")

# The manual describes these once, and calls them REQUEST in a command that takes them all.
REQUEST = [
    Flag("request", "TYPE=N[:IP]", """N boards of a type, carrying that IP, which is written as for
         `--ip`. `TYPE` and `TYPE:IP` mean one board. Repeat it, or join several with commas.""",
         offer="request", repeats=True),
    Flag("board", "ID", "This very board, by its id or name. May be repeated.",
         offer="id", repeats=True),
    Flag("where", "LABEL[=VALUE]", """Only boards with this [label](boards.md#labels), or with
         `LABEL!=VALUE` those without it. If it is repeated, all must hold.""", repeats=True),
    Flag("whole-card", "", """Take every [region](boards.md#regions) of each board's card. N then
         counts cards."""),
    IP,
    IMAGE,
    REPROGRAM,
    ATTEMPT,
    Flag("wait", "DURATION", "Queue this long for busy boards. A bare number is seconds."),
    Flag("time", "DURATION", """The lease's limit, counted from when its boards are ready. By
         default the type's `default_lease_time`, else its `max_lease_time`."""),
    TAG,
]

# Several commands take these, so the manual describes them once too.
COMMON = [CONTAINER, USER, ACCOUNT, START_TIMEOUT]

FOR_EXECUTORS = [
    Command(
        "reserve", "Set boards aside for a container",
        """Nothing is programmed or fenced until a `pre-start` with the same request. Without one,
        the lease ends after the start timeout.""",
        flags=[CONTAINER, *REQUEST, USER, ACCOUNT, START_TIMEOUT],
        json="LEASE",
        operation=Operation("op_reserve", "FOR_GROUP", ["new"]), show="show_lease",
    ),
    Command(
        "pre-start", "Lease, program and fence boards for a container",
        """Give at most one of `--pid`, `--cgroup` and `--fence`. With none of them, it makes a
        cgroup for the container to join. Repeating the command gives the same lease, and adds the
        process or cgroup that it names.""",
        example="fpgalease pre-start --container c0 --request MCP=1:GEMM --pid 4242",
        flags=[
            CONTAINER, *REQUEST, USER, ACCOUNT, START_TIMEOUT,
            Flag("pid", "PID", "Move this process into a new, fenced child of its cgroup.",
                 offer="pid"),
            Flag("cgroup", "DIR", "Fence this cgroup, which is the executor's own.",
                 offer="directory"),
            Flag("fence", "later", "Only program. A repeat with `--pid` or `--cgroup` then fences.",
                 choices={"later": "only program"}),
        ],
        json="LEASE",
        operation=Operation("op_pre_start", "FOR_GROUP", ["new", "runner"]), show="show_lease",
    ),
    Command(
        "reacquire", "Check a lease and apply its fence again",
        "An executor calls it for each of its containers after it has restarted.",
        flags=[CONTAINER, ATTEMPT],
        json="LEASE",
        operation=Operation("op_reacquire", "FOR_GROUP"), show="show_lease",
    ),
    Command(
        "post-complete", "Release a container's boards",
        """Processes left in a cgroup that fpgalease made are killed. The caller and its ancestors
        are spared, and keep the boards only while they have them open. Processes in the executor's
        own cgroup are never killed, and the boards stay `releasing` until that cgroup is empty. The
        command also succeeds for an unknown container.""",
        flags=[CONTAINER, ATTEMPT],
        json="`container`, `state` (released or releasing)",
        operation=Operation("op_post_complete", "FOR_GROUP | RELEASES",
                            ["cgroup", "exit-status", "overdue"]),
        show="show_release",
    ),
]

FOR_PEOPLE = [
    Command(
        "run", "Run a program with boards, then release them",
        """Without a program it starts the user's shell, and without a request the program gets no
        board. The program gets `FPGALEASE_LEASE`, `FPGALEASE_BOARDS`, `FPGALEASE_DEVICES`,
        `FPGALEASE_IP`, `FPGALEASE_IP_SHA256`, `FPGALEASE_CONSOLE` and what the vendor's runtime
        needs. Processes that it leaves running have five seconds to end, with the boards still
        held, and are then killed. `run` warns before the lease's time limit. At the limit the
        program gets SIGTERM, and five seconds later SIGKILL.

        HUP, INT, QUIT, TERM, USR1, USR2, ALRM and WINCH are passed on, unless the terminal has
        sent them to the program too. Before the program starts, all but WINCH cancel the request.

        `run` exits as its program did, with 128 + N for signal N. It exits 126 if the program
        cannot be executed, 127 if it is not found, and 125 for its own failures, which include a
        failed release after a successful program. As the main process of a systemd service, it dies
        of the TERM, INT, HUP or PIPE that ended its program, which systemd takes for a clean
        stop.""",
        example="fpgalease run --request MCP=1:GEMM --wait 600 -- ./app input.dat",
        flags=[
            *REQUEST,
            replace(USER, text="""Run the program as this user, with that user's `HOME`, `USER`
                    and `LOGNAME`."""),
            Flag("container", "ID", """The lease's id, by default `run-` and 12 random hex digits.
                 An id that is in use is refused, and its lease is left alone.""", alias="lease"),
            Flag("busy-exit-code", "N", "Exit with N instead of 125 if the boards are busy.",
                 own=True),
        ],
        executes=True, act="act_run", failure_status="EXIT_RUN_FAILED",
    ),
    Command(
        "acquire", "Lease boards until you release them",
        """The lease is held: it lives with no process in it, until `release`, `post-complete`, its
        time limit or a reboot. With no request it takes one board, if the node has one type.
        Repeating the command with the same id and request gives the same lease.""",
        example="fpgalease acquire --request ARTY:blinky --time 2h --wait 10m",
        flags=[
            Flag("container", "ID", "The lease's id. By default the user's name and a number.",
                 alias="lease"),
            *REQUEST, USER, ACCOUNT,
            Flag("while-pid", "PID", """Also end the lease once this process has ended, so that a
                 script that is killed leaves no lease behind.""", offer="pid"),
            Flag("detach", "", """Let the request
                 [go on](executors.md#a-load-that-outlives-its-caller)
                 if this command is killed. It needs root."""),
        ],
        json="LEASE",
        operation=Operation("op_acquire", "FOR_GROUP"), show="show_acquire",
    ),
    Command(
        "join", "Add a process or a cgroup to a lease",
        """It never makes a lease. A process or cgroup may be in several leases, and then opens the
        boards of all; when one ends, only its boards close. Unlike `enter`, it leaves `/dev` and
        the environment as they are.""",
        flags=[
            CONTAINER,
            Flag("pid", "PID", "Move this process into a fenced cgroup.", offer="pid"),
            Flag("cgroup", "DIR", "Fence this cgroup, which is the executor's own.",
                 offer="directory"),
        ],
        json="LEASE",
        operation=Operation("op_join", "FOR_GROUP", ["only-shared", "fence"]), show="show_lease",
    ),
    Command(
        "enter", "Start a shell or a program that can open a lease's boards",
        """The program, by default the user's shell, is fenced and gets the lease's environment. On
        a terminal, `enter` warns before the lease's time limit. It exits 126 if the
        program cannot be executed, and 127 if it is not found.""",
        flags=[OWN_LEASE, replace(USER, text="Become this user first."),
               replace(ACCOUNT, text="""The local account that gets the device nodes, where that
                       is not the user's.""")],
        executes=True,
        operation=Operation("op_enter", "FOR_GROUP", ["attempt", "pid"]), act="act_enter",
    ),
    Command(
        "load", "Reprogram the boards of a running lease",
        "It needs either an IP or `--image`.",
        flags=[OWN_LEASE, OWN_BOARD, IP, IMAGE, REPROGRAM, ACCOUNT, ATTEMPT, TAG],
        json="LEASE",
        operation=Operation("op_load", "FOR_GROUP"), show="show_lease",
    ),
    Command(
        "reset", "Reset a running lease's boards and load them again",
        """A board that has `power_cycle` is switched off and on, and any other is reset through its
        plugin. See [resets](boards.md#reset-and-power-cycles).""",
        flags=[OWN_LEASE, OWN_BOARD, ACCOUNT, ATTEMPT],
        json="LEASE",
        operation=Operation("op_reset", "FOR_GROUP"), show="show_lease",
    ),
    Command(
        "extend", "Give a lease more time",
        "It is `refused` if the lease would then last longer than `max_lease_time` in all.",
        example="fpgalease extend --by 30m",
        flags=[OWN_LEASE, Flag("by", "DURATION", "What to add to the time left.", required=True)],
        json="LEASE",
        operation=Operation("op_extend", "FOR_GROUP"), show="show_lease",
    ),
    Command(
        "release", "End a lease",
        """Only its owner or root may. Processes in the lease are killed as by `post-complete`, and
        an unknown lease is `unavailable`. The reason, and who gave it, are shown on the holder's
        terminals and kept in the history.""",
        example="fpgalease release --lease ann-1 --grace 10m --reason 'new firmware at noon'",
        flags=[
            OWN_LEASE,
            Flag("reason", "TEXT", "Why the lease is ended."),
            Flag("grace", "DURATION", """Only warn the holder, and leave the lease this long, which
                 only root can extend."""),
        ],
        json="`container`, `state` (released, releasing, or with `--grace` running)",
        operation=Operation("op_release", "FOR_GROUP | RELEASES"), show="show_release",
    ),
]

FOR_OPERATORS = [
    Command(
        "status", "Show who has which board, and who waits",
        "See [monitoring](monitoring.md).",
        flags=[
            Flag("watch", "", "Redraw every second until interrupted.",
                 excludes=["json", "check"], own=True),
            Flag("since", "REVISION", """First [sleep](monitoring.md#waiting-for-a-change) until
                 the JSON's `revision` is another than this.""", excludes=["watch"], own=True),
            Flag("check", "", """Exit 69, with one line that says why, if a type has fewer usable
                 boards than it offers, a board keeps failing, the disk is full or read-only, or
                 the node is disabled.""", own=True),
        ],
        json="""`enabled`, `disk_problem` (why requests cannot be recorded), `cgroup_version`,
             `guards` [the directory of each cgroup that is guarded now],
             `revision`, `recheck_s` (how soon the revision may change with no call),
             `boards` [BOARD, with `rank` and `load_ahead` {`ip`, `pid`}],
             `withheld` [BOARD: found and fenced, but not offered],
             `types` [{`name`, `plugin`, `boards`, `usable`, `free`}], `leases`
             [{`container`, `state`, `attempt`, `user`, `owner`, `tags` {…}, `boards` [id],
             `cgroup`, `since`, `overdue`, `held`, `time_left_s`, `ends`, `progress` {`done`,
             `total`}}], `waiters` [{`container`, `user`, `tags` {…}, `request`, `where`,
             `since`}]""",
        operation=Operation("op_status", "FOR_ALL | FOR_GROUP"), act="act_status",
    ),
    Command(
        "history", "List what happened, add up usage, or draw it",
        """A TIME is an age (`90s`, `15m`, `2h`, `7d`, `4w`, `1h30m`), a date (`2025-03-01`,
        meaning its start), or an RFC 3339 time (`2025-03-01T14:30:00Z`). Without a zone it is
        local. See [monitoring](monitoring.md#history).""",
        example="fpgalease history --usage --since 30d --csv",
        flags=[
            Flag("container", "ID", "Only this lease.", offer="container", alias="lease"),
            Flag("board", "ID", "Only this board, by its id or name.", offer="id"),
            replace(USER, text="Only this user."),
            replace(IP, text="Only this IP, or with `IP@sha256:HEX` only that build of it."),
            replace(TAG, text="Only leases with this tag. If it is repeated, they need them all."),
            Flag("since", "TIME", "Nothing earlier.", own=True),
            Flag("until", "TIME", "Nothing later.", own=True),
            Flag("limit", "N", "Only the latest N events.", excludes=["usage", "timeline"]),
            Flag("usage", "", "Add up board-hours by user and by IP.",
                 excludes=["timeline"]),
            Flag("csv", "", "Print the events or the usage as CSV.",
                 excludes=["timeline", "json"], own=True),
            Flag("timeline", "FILE", "Draw each board's leases and loads as SVG.",
                 offer="file", own=True),
        ],
        json="""`events` [{`time`, `event`, `container`, `board`, `user`, `ip`, `duration_ms`,
             `detail`, `sha256`, `tags` {…}, `reason`, `exit_status`}], oldest first.
             With `--usage`: `since`, `until`, `complete`,
             `users` [{`user`,
             `board_hours`}], `ips` [{`ip`, `board_hours`}], largest first. With `--timeline`:
             `text`""",
        operation=Operation("op_history", "FOR_ALL", ["since", "until", "spans"]),
        act="act_history",
    ),
    Command(
        "metrics", "Print metrics for Prometheus",
        "See [monitoring](monitoring.md#metrics).",
        flags=[OUTPUT],
        json="""those of `status`, `counters` [{`name`, `type`, `label`, `value`}], `cache`
             {`images`, `bytes`, `limit`}""",
        operation=Operation("op_metrics", "FOR_ALL"), show="show_metrics",
    ),
    Command(
        "doctor", "Check this node, and say how to mend what is wrong",
        "It changes nothing. It exits 69 if something is broken, and 0 if there are only warnings.",
        json="""`healthy`, `findings` [{`level` (ok, warning or error), `check`, `message`,
             `remedy`}]""",
        operation=Operation("op_doctor", "FOR_ALL | FILE_MAY_BE_BROKEN"), show="show_doctor",
    ),
    Command(
        "plugin check", "Try every step of a type's plugin on one free board",
        """It leases the board, takes it through discovery, health, load, read-back, fence and
        scrub, and prints a [report](troubleshooting.md#checking-a-plugin). It exits 69 if a step
        failed.""",
        example="fpgalease plugin check MCP --ip GEMM",
        operand=Flag("type", "TYPE", offer="type"),
        flags=[Flag("board", "ID", "This board, by its id or name.", offer="id"),
               Flag("ip", "IP", "The IP to load. Without one, no load is tried.", offer="ip"),
               replace(USER, text="Whose lease it is, for a type that admits only some users.")],
        json="""`passed`, `version`, `plugin_abi`, `kernel`, `cgroup_version`, `type`, `plugin`,
             `board`, `model`, `part`, `steps` [{`step`, `result` (ok, skipped or failed),
             `duration_ms`, `detail`, `breach` (the rule of the ABI that was broken)}]""",
        operation=Operation("op_plugin_check"), show="show_plugin_check",
    ),
    Command(
        "init", "Print or write a node-resource.ini for the boards found here",
        flags=[Flag("write", "", """Save it as the configuration file, atomically and with mode
                    644, if there is none or only the untouched sample of this or an earlier
                    release. Any other file, or a symbolic link, is `refused` and left as it
                    is.""")],
        json="`config`, `path` (where `--write` saved it), `types` (how many were found)",
        operation=Operation("op_init", "FOR_ALL | FILE_OPTIONAL | FILE_MAY_BE_BROKEN"),
        show="show_init",
    ),
    Command(
        "bootstrap", "Find the boards, reclaim dead leases and refresh fences",
        """It is safe at any time. Other commands run it themselves after a reboot or a change of
        configuration.""",
        json="those of `status`",
        operation=Operation("op_bootstrap", "FOR_GROUP"), show="show_bootstrap",
    ),
    Command(
        "teardown", "Release every lease",
        "Without `--force` it refuses while a lease is in use.",
        flags=[Flag("force", "", "Also release the leases that are in use.")],
        json="`released` (a count)",
        operation=Operation("op_teardown", "RELEASES"), show="show_teardown",
    ),
    Command(
        "drain", "Take a board out of service",
        """BOARD is an id, a name, or a card, which stands for all its regions. Its holder keeps it
        to the end of the lease. A drain outlasts a reboot. Without root, a holder may drain a board
        of its own lease, with a reason, to report it broken.""",
        operand=BOARD_OPERAND,
        flags=[Flag("reason", "TEXT", "Why, for `status` to show.")],
        json="BOARD; for a card its first region, with `regions` [BOARD]",
        operation=Operation("op_drain", "FOR_GROUP"), show="show_board",
    ),
    Command(
        "resume", "Put a drained or quarantined board back in service",
        "It checks the board's health first. A board that fails the check stays out of service.",
        operand=BOARD_OPERAND,
        json="as for `drain`",
        operation=Operation("op_resume"), show="show_board",
    ),
    Command(
        "export", "Describe the boards to a container engine or a scheduler",
        operand=Flag("format", "FORMAT", own=True, choices={
            "cdi": "A Container Device Interface file.",
            "slurm-gres": "Lines for `gres.conf`.",
            "yarn-attributes": "The loaded IPs, as node attributes.",
            "yarn-resources": "The NodeManager's resource XML.",
        }),
        flags=[OUTPUT, Flag("per-type", "", """For `yarn-resources`: name the first type
                            `yarn.io/fpga-TYPE` like the others, not `yarn.io/fpga`.""", own=True)],
        json="`text`; `export cdi` prints its file, which is JSON already",
        act="act_export",
    ),
]

FOR_IMAGES = [
    Command(
        "ip add", "Copy an image into the repository",
        operand=FILE_OPERAND,
        flags=[Flag("ip", "IP", "Its id. By default it comes from the file's name.", offer="ip"),
               TYPE, Flag("force", "", "Replace an image that has this id.")],
        json="`ip`, `path`, `sha256`, `size`",
        operation=Operation("op_ip_add"), show="show_ip_add",
    ),
    Command(
        "ip rm", "Remove an image from the repository",
        operand=Flag("ip", "IP", offer="ip"),
        flags=[TYPE],
        json="`ip`, `paths` […]",
        operation=Operation("op_ip_rm"), show="show_ip_rm",
    ),
    Command(
        "ip list", "List the images that can be requested",
        flags=[TYPE],
        json="`images` [{`ip`, `type`, `source`, `size`, `sha256`, `cached`}]",
        operation=Operation("op_ip_list", "FOR_GROUP"), show="show_ip_list",
    ),
    Command(
        "ip inspect", "Show an image's format, identity and target",
        operand=FILE_OPERAND,
        json="`format`, `identity`, `target`, `sha256`",
        operation=Operation("op_ip_inspect", "FOR_ALL | FILE_OPTIONAL"), show="show_ip_inspect",
    ),
    Command(
        "ip prefetch", "Fetch images ahead of demand",
        operand=Flag("ip", "IP", offer="ip", repeats=True),
        flags=[TYPE, Flag("load", "", "Also program an idle board with each.")],
        json="`images` [{`ip`, `type`, `sha256`, `size`, `fetched`, `board`}]",
        operation=Operation("op_ip_prefetch"), show="show_ip_prefetch",
    ),
    Command(
        "ip prune", "Trim the image cache",
        flags=[Flag("all", "", "Remove every image that is not in use.")],
        json="`removed`, `bytes`",
        operation=Operation("op_ip_prune"), show="show_ip_prune",
    ),
]

SECTIONS = {
    "Commands for people and CI": FOR_PEOPLE,
    "Commands for executors": FOR_EXECUTORS,
    "Commands for operators": FOR_OPERATORS,
    "Commands for images": FOR_IMAGES,
}
COMMANDS = [command for section in SECTIONS.values() for command in section]

# What a shell says of the first word of the two-word commands.
GROUPS = {"ip": "Manage images", "plugin": "Try out a plugin"}

# Operations that the library offers and the command does not.
LIBRARY_ONLY = {
    "settings": Operation("op_settings", "FOR_ALL"),
    "find": Operation("op_find", "FOR_GROUP", ["container"]),
    "load-ahead": Operation("op_load_ahead"),  # only for fpgalease's own background process
}
