/* SPDX-License-Identifier: Apache-2.0 */
#include "config/table.h"

#include "paths.h"

/* clang-format off */
#define FIELD(owner, field) offsetof(owner, field), .kind = _Generic(((owner *)0)->field, \
	bool: FIELD_SWITCH, char *: FIELD_TEXT, struct text_list: FIELD_LIST, default: FIELD_OTHER)
/* clang-format on */
#define OF_NODE(field) FIELD(struct config, field)
#define OF_TYPE(field) FIELD(struct type_config, field)
#define OF_BOARD(field) FIELD(struct board_config, field)
#define SEVERAL_FIELDS 0, .kind = FIELD_OTHER /* the reader is given the whole struct */

const struct key fpga_keys[] = {
	{ "enabled", value_boolean, OF_NODE(enabled),
	  "While false, requests for boards are refused. Other containers start untouched once no "
	  "board is leased.",
	  "false", .in_settings = true },
	{ "state_dir", value_path, OF_NODE(state_dir),
	  "The directory of the store and the image cache. It must be on a local file system.",
	  DEFAULT_STATE_DIR, "`/var/lib/fpgalease`", .in_settings = true },
	{ "plugin_dir", value_path, OF_NODE(plugin_dir), "Where plugins are found by name.",
	  DEFAULT_PLUGIN_DIR, "`LIBDIR/fpgalease`" },
	{ "cgroup_version", value_cgroup_version, OF_NODE(cgroup_version), "`auto`, `v1` or `v2`.",
	  "auto" },
	{ "cgroup_parent", value_cgroup, OF_NODE(cgroup_parent),
	  "Where fpgalease makes cgroups of its own: a path beneath the hierarchy's mount, or an "
	  "absolute one.",
	  "fpgalease" },
	{ "guard", value_guard, SEVERAL_FIELDS,
	  "Cgroups beneath which a board opens only for its holder, whoever starts the process. "
	  "`auto` guards `user.slice` where it exists and the kernel can, so that a login needs a "
	  "lease, and on cgroup v2 the kubelet's cgroup too; it may be one item of a list. "
	  "`none` guards nothing. Do not name a cgroup above "
	  "a container engine's, because a container that asks for a board fails to start there. "
	  "See [the guard](guard.md).",
	  .documented = "`auto`" },
	{ "executor_group", value_text, OF_NODE(executor_group),
	  "A group whose members may act for other users." },
	{ "start_timeout", value_time, OF_NODE(start_timeout_ms),
	  "How long a reservation, or a lease whose cgroup is empty, keeps its boards after the "
	  "last call or use.",
	  "600" },
	{ "history_size", value_number, OF_NODE(history_size),
	  "How many events are kept for `history`.", "100000" },
	{ "ip_repository", value_repositories, OF_NODE(ip_repository),
	  "Directories and http(s) addresses that hold `[TYPE/]ID.EXT`, and registries as "
	  "`oci://HOST/NAME`, searched in order. An address with a user name, password or query is "
	  "refused." },
	{ "ip_trusted_keys", value_paths, OF_NODE(ip_trusted_keys),
	  "Files of public keys. If any is named, an image is loaded only if one of them has "
	  "signed its sums." },
	{ "ip_credentials", value_secrets_path, OF_NODE(ip_credentials),
	  "A file that only root can read, with the repository's token, password or S3 keys." },
	{ "ip_ca_file", value_path, OF_NODE(ip_ca_file),
	  "The site's certificate authority, for https." },
	{ "ip_proxy", value_proxy, OF_NODE(ip_proxy),
	  "The proxy for downloads. Its user name and password go in "
	  "[`ip_credentials`](images.md#credentials)." },
	{ "ip_stall_timeout", value_timeout, OF_NODE(ip_stall_timeout_ms),
	  "A download that makes no progress for this long has failed.", "30" },
	{ "cache_ttl", value_time, OF_NODE(cache_ttl_ms),
	  "How long a downloaded image is used before its server is asked again. At 0 the server "
	  "is asked at every request, so no job gets an image that has been replaced.",
	  "0" },
	{ "cache_size", value_size, OF_NODE(cache_size),
	  "When the image cache is larger than this, images that are not in use are removed.",
	  "20G" },
	{ "max_image_size", value_size, OF_NODE(max_image_size), "Larger images are refused.",
	  "2G" },
	{ 0 },
};

const struct key oci_keys[] = {
	{ "runtime", value_program, OF_NODE(oci_runtime),
	  "The name or path of the runtime that `fpgalease-runtime` wraps.",
	  .documented = "runc or crun, the first found", .in_settings = true },
	{ "allow_env", value_boolean, OF_NODE(oci_allow_env),
	  "Whether a container's environment may ask for boards. A container image can set "
	  "variables too; with `false`, only annotations can ask.",
	  "true", .in_settings = true },
	{ 0 },
};

const struct key type_keys[] = {
	{ "plugin", value_program, OF_TYPE(plugin),
	  "A name in `plugin_dir`, or the path of a `.so`.", .documented = "required",
	  .in_settings = true },
	{ "allowed", value_allowed, SEVERAL_FIELDS,
	  "The boards to offer: `auto` for all that the plugin finds, or a [list](#allowed) of "
	  "ids, device paths, globs and `major:minor` numbers. `+` joins the device nodes of one "
	  "board. Boards that are left out stay fenced.",
	  "auto" },
	{ "count", value_count, OF_TYPE(count),
	  "Offer only this many of the allowed boards. The rest stay fenced.", "all" },
	{ "scrub", value_scrub, OF_TYPE(scrub),
	  "When a board is scrubbed: `always`, at each release; `between-users`, before the next "
	  "holder unless that is the same named user; or `never`.",
	  "between-users" },
	{ "scrub_ip", value_ip, OF_TYPE(scrub_ip),
	  "An IP that wipes the board's memory, and is loaded to scrub it." },
	{ "program_timeout", value_timeout, OF_TYPE(program_timeout_ms),
	  "The time limit for a plugin to program, scrub or download.", "300" },
	{ "probe_timeout", value_timeout, OF_TYPE(probe_timeout_ms),
	  "The time limit for every other call of the plugin.", "60" },
	{ "tenant_programs", value_boolean, OF_TYPE(tenant_programs),
	  "Also gives the holder the device node that programs its board (FME, JTAG).", "false",
	  .in_settings = true },
	{ "assume_unchanged", value_boolean, OF_TYPE(assume_unchanged),
	  "Trusts that a board still has the image loaded last, even where it cannot be read back "
	  "or another user could have replaced it.",
	  "false" },
	{ "load_ahead", value_boolean, OF_TYPE(load_ahead),
	  "Scrubs idle boards, and [loads them ahead](waiting.md#loading-ahead) with the images "
	  "most likely to be asked for.",
	  "false" },
	{ "max_overtakes", value_number, OF_TYPE(max_overtakes),
	  "How often a waiter may be [passed](waiting.md#overtaking) by later ones whose image is "
	  "already on a free board.",
	  "0" },
	{ "user_images", value_boolean, OF_TYPE(user_images),
	  "Lets a job bring its own image. This key and those below are "
	  "[admission rules](admission.md).",
	  "false", .in_settings = true },
	{ "allow_users", value_users, OF_TYPE(allow_users),
	  "The users who may lease these boards: names or numeric ids.", .documented = "everyone" },
	{ "allow_groups", value_groups, OF_TYPE(allow_groups),
	  "The groups whose members may lease these boards: names or numeric ids.",
	  .documented = "everyone" },
	{ "allow_images", value_images, OF_TYPE(allow_images),
	  "The IPs that may be asked for: ids or globs.", .documented = "every IP" },
	{ "max_boards_per_user", value_number, OF_TYPE(max_boards_per_user),
	  "How many boards of this type one user may hold. 0 is no limit.", "0" },
	{ "min_reprogram_interval", value_time, OF_TYPE(min_reprogram_interval_ms),
	  "The least time between two programmings of a board.", "0" },
	{ "max_lease_time", value_time, OF_TYPE(max_lease_time_ms),
	  "The longest that a lease may last. 0 is no limit.", "0" },
	{ "default_lease_time", value_duration, OF_TYPE(default_lease_time_ms),
	  "The limit of a lease that has no `--time`. It needs a unit. 0 stands for "
	  "`max_lease_time`.",
	  "0" },
	{ 0 },
};

const struct key board_keys[] = {
	{ "name", value_name, OF_BOARD(name),
	  "What people call the board. `--board`, `drain` and `resume` take it as well as the id, "
	  "and `status` shows it." },
	{ "labels", value_labels, OF_BOARD(labels),
	  "A list of `LABEL` or `LABEL=VALUE`, by which [`--where`](boards.md#labels) chooses "
	  "boards." },
	{ "console", value_path, OF_BOARD(console),
	  "The board's [serial console](boards.md#consoles), best as its link in "
	  "`/dev/serial/by-id`. It is fenced with the board, and its holder gets it as "
	  "`FPGALEASE_CONSOLE`.",
	  .documented = "what the plugin finds" },
	{ "power_cycle", value_command, OF_BOARD(power_cycle),
	  "A tool and its arguments, run without a shell, that [switch the board off and "
	  "on](boards.md#reset-and-power-cycles). `reset` uses it, and it is tried once before the "
	  "board is quarantined." },
	{ 0 },
};

const struct key_section key_sections[] = {
	{ "fpga", fpga_keys },
	{ "oci", oci_keys },
	{ TYPE_PREFIX "NAME", type_keys },
	{ BOARD_PREFIX "ID", board_keys },
	{ 0 },
};
