fpgalease(1)

# NAME

fpgalease - lease a node's FPGA boards to containers

# SYNOPSIS

*fpgalease* [*--config* _FILE_] [*--json*] _COMMAND_ ...

# DESCRIPTION

Before a container starts, *fpgalease* picks boards for it, loads the requested
IP (a bitstream) on them, and closes every other board to it in the kernel.
Afterwards it scrubs the boards and takes them back. There is no daemon.

Results go to standard output. Messages go to standard error and to the system
log, and a terminal also shows progress. SIGINT, SIGTERM and SIGHUP undo an
operation that is under way, except a release.

# OPTIONS

These go before or after the command. Any flag's value may follow an *=*.

*--config* _FILE_
	The node's *node-resource.ini*(5).

*--json*
	Print exactly one JSON object, also on failure. See *JSON*.

*--help*, *--version*
	Print a command's help, or the version.

# REQUESTS

*run*, *reserve* and *pre-start* take these. A container that asks for nothing is
fenced off every board. Container and IP ids are 1 to 255 characters of
A-Z a-z 0-9 \_ . + - and start with a letter or digit.

*--request* _TYPE_=_N_[:_IP_]
	_N_ boards of a type. Repeat it, or join several with commas.

*--board* _ID_
	A board that is already chosen. May be repeated.

*--ip* _IP_
	The IP to load. With none, the boards are handed over as they are.

*--image* _FILE_
	The user's own file instead, where the type has *user_images*.

*--reprogram*
	Load it even if the board carries it.

*--user* _NAME_
	Whose lease it is.

*--account* _NAME_
	For executors, and not with *run*: the local account that reads *--image* and
	gets the device nodes, where that is not the user's.

*--attempt* _N_
	A lower attempt than the one on record is refused; a higher one replaces it.

*--wait* _SECONDS_
	Queue this long for busy boards.

# COMMANDS

## For jobs and executors

*run* [*--container* _ID_] [_REQUEST_] *--* _PROGRAM_ [_ARG_]...
	Lease, run the program (as *--user*, if given), and release. Signals are
	passed on. At *max_lease_time* the program gets SIGTERM, and five seconds
	later SIGKILL. An id that already has a lease is refused.

*reserve* *--container* _ID_ [_REQUEST_] [*--start-timeout* _SECONDS_]
	Set boards aside. A later *pre-start* completes the lease. Without one it
	ends after the start timeout.

*pre-start* *--container* _ID_ [_REQUEST_] [*--start-timeout* _SECONDS_] [*--pid* _PID_ | *--cgroup* _DIR_ | *--fence* later]
	Lease, program and fence. *--pid* moves a process into a new child of its
	cgroup, and *--cgroup* fences the executor's own. With neither, a cgroup is
	made for the container to join, unless the fence is left for later. Repeating
	it gives the same lease, and adds the process or cgroup that it names.

*enter* *--container* _ID_ [*--user* _NAME_] [*--account* _NAME_] *--* _PROGRAM_ [_ARG_]...
	Execute a program under a started lease, fenced and with its environment.

*load* *--container* _ID_ *--ip* _IP_ | *--image* _FILE_ [*--reprogram*] [*--account* _NAME_] [*--attempt* _N_]
	Reprogram the boards of a running lease.

*reacquire* *--container* _ID_ [*--attempt* _N_]
	After an executor's restart: check the lease and apply its fence again.

*post-complete* *--container* _ID_ [*--attempt* _N_]
	Release the boards. Processes left in a cgroup that fpgalease made are
	killed. In the executor's own nothing is, and the boards stay *releasing*
	until it is empty. An unknown container is a success.

## For operators

*status* [*--watch* | *--check*]
	Who has which board, and who waits. *--watch* redraws every second.
	*--check* exits 69, with one line that says why, if a type has fewer usable
	boards than it offers.

*bootstrap*
	Find the boards, reclaim dead leases and refresh fences. Safe at any time.

*teardown* [*--force*]
	Release every lease. Without *--force* it refuses while containers run.

*drain* _BOARD_ [*--reason* _TEXT_]
	Take a board out of service once its holder is done.

*resume* _BOARD_
	End a drain or a quarantine.

*history* [*--container* _ID_] [*--board* _ID_] [*--user* _NAME_] [*--since* _TIME_] [*--until* _TIME_] [*--limit* _N_] [*--csv*] [*--usage* | *--timeline* _FILE_]
	List the events, or the latest _N_ of them. *--usage* adds up board-hours by
	user and by IP, and *--timeline* draws an SVG. A _TIME_ is an age (90s, 15m,
	2h, 7d, 4w, 1h30m), a date (its start) or an RFC 3339 time. Without a zone it
	is local.

*metrics* [*--output* _FILE_]
	Print metrics for Prometheus. *--output* replaces a file atomically.

*doctor*
	Check the node without changing it. Exits 69 if something is broken.

*init* [*--write*]
	Print a *node-resource.ini*(5) for the boards found here. *--write* saves it
	as the configuration file instead, if there is none or only the untouched
	sample. It never replaces a file that has been edited.

*export* _FORMAT_ [*--output* _FILE_] [*--per-type*]
	Describe the boards as *cdi*, *slurm-gres*, *yarn-resources* or
	*yarn-attributes*. With *--per-type*, *yarn-resources* names the first type
	yarn.io/fpga-_TYPE_ too, not yarn.io/fpga.

*ip add* _FILE_ [*--ip* _IP_] [*--type* _TYPE_] [*--force*]
	Copy an image into the repository. *--force* replaces one of that id.

*ip list* [*--type* _TYPE_]
	List the images that can be requested.

*ip inspect* _FILE_
	Show an image's format, identity and target.

*ip prefetch* _IP_... [*--type* _TYPE_] [*--load*]
	Fetch images ahead of demand. *--load* also programs idle boards.

*ip prune* [*--all*]
	Trim the cache, or remove every image that is not in use.

# JSON

Later releases may add fields. An absent value is null, and a time is RFC 3339 in
UTC. Once *run* or *enter* has started its program, the output is the program's.

any failure
	error {code, message, retry_after_s where known}

*reserve*, *pre-start*, *load*, *reacquire*
	container, state, attempt, user, cgroup, time_left_s, env {},
	boards [_BOARD_ with reprogrammed]

*post-complete*
	container, state (released or releasing)

*status*, *bootstrap*
	enabled, cgroup_version, boards [_BOARD_], withheld [_BOARD_],
	types [{name, plugin, boards, usable, free}],
	leases [{container, state, attempt, user, boards, cgroup, since, overdue,
	progress {done, total}}], waiters [{container, user, request, since}]

*metrics*
	those of *status*, counters [{name, type, label, value}],
	cache {images, bytes, limit}

*history*
	events [{time, event, container, board, user, ip, duration_ms, detail}]; with
	*--usage*: since, until, users [{user, board_hours}], ips [{ip, board_hours}]

*drain*, *resume*
	_BOARD_: id, type, state, ip, container, user, since, reason, model,
	numa_node, temperature_c, devices and management_devices [{kind, major, minor,
	path}]

*teardown*
	released

*doctor*
	healthy, findings [{level, check, message, remedy}]

*init*
	config, path, types

*ip add*
	ip, path, sha256, size

*ip list*
	images [{ip, type, source, size, sha256, cached}]

*ip inspect*
	format, identity, target, sha256

*ip prefetch*
	images [{ip, type, sha256, size, fetched, board}]

*ip prune*
	removed, bytes

*--version*
	version

*--help*, *export*, *history --timeline*
	text; *export cdi* prints its file, which is JSON already

# EXIT STATUS

*64* usage
	A bad argument.

*65* bad-image
	A wrong checksum, signature or format, or built for another board.

*69* unavailable
	This node cannot serve it: disabled, or no such type, IP, lease or that many
	boards.

*70* vendor, fence, internal
	Programming or fencing failed.

*74* io
	The store, a disk, the network, or standard output.

*75* busy, cancelled
	Not now, or interrupted.

*77* refused, stale
	Policy, missing privilege, or a lower attempt than the one on record.

*78* config
	The message gives the file, line and key.

*run* exits as its program did, with 128 + _N_ for signal _N_, and with 125 for
its own failures. *run* and *enter* exit 126 if the program cannot be executed,
and 127 if it is not found.

# ENVIRONMENT

*FPGALEASE_CONFIG*
	The default of *--config*. Without it the file is
	_fpgalease/node-resource.ini_ in the system's configuration directory.

*REQUESTED_FPGA_IP_ID*
	The default of *--ip* for requests and *load*, unless *--image* is given.

*NO_COLOR*
	Unless empty, turns colour off.

A leased program gets *FPGALEASE_BOARDS* and *FPGALEASE_DEVICES* (comma-separated),
*FPGALEASE_IP*, and what the vendor's runtime needs.

# EXAMPLES

Run a program on one board that carries GEMM, waiting up to ten minutes for it:

	fpgalease run --request MCP=1:GEMM --wait 600 -- ./app

An executor's two hooks:

	fpgalease pre-start --container c0 --request MCP=1:GEMM --pid 4242++
fpgalease post-complete --container c0

The last 30 days' usage, for a spreadsheet:

	fpgalease history --usage --since 30d --csv

# SEE ALSO

*node-resource.ini*(5), *fpgalease-runtime*(1)
