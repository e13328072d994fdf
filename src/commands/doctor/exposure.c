/* SPDX-License-Identifier: Apache-2.0 */
/* What works as configured, but leaves a tenant's board or data open to others. */
#include "commands/doctor/exposure.h"

#include "node/guards.h"
#include "util/file.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

struct open_nodes {
	size_t boards;
	char example[BOARD_ID_SIZE + NODE_PATH_SIZE + 64];
};

static bool is_open_to_users(const char *path, struct stat *st)
{
	if (stat(path, st) < 0)
		return false;
	/* With an access list, as logind gives a seat's user, the group's bits are its mask. */
	return st->st_uid != 0 || (st->st_mode & (S_IROTH | S_IWOTH)) ||
	       ((st->st_mode & (S_IRGRP | S_IWGRP)) &&
		(st->st_gid != 0 || getxattr(path, "system.posix_acl_access", NULL, 0) > 0));
}

static void note_board(struct open_nodes *open, const struct hardware *board)
{
	for (size_t i = 0; i < board->node_count; i++) {
		const struct node *node = &board->nodes[i];
		char path[NODE_PATH_SIZE];
		struct stat st;

		if (*node->path)
			TEXT_COPY(path, node->path);
		else
			TEXT_FORMAT(path, "/dev/%s/%u:%u",
				    node->device.kind == 'b' ? "block" : "char", node->device.major,
				    node->device.minor);
		if (node->role == FPGALEASE_NODE_SHARED || !is_open_to_users(path, &st))
			continue;
		if (open->boards++ == 0)
			TEXT_FORMAT(open->example, "%s has mode %04o and owner %u:%u", path,
				    st.st_mode & 07777, st.st_uid, st.st_gid);
		return;
	}
}

/* As far as that can be told without the cgroup that guards_lease_leaves_login() makes. */
static bool keeps_its_leases(const struct doctor *doctor, const char *logins)
{
	char path[PATH_MAX], rules[8] = "";
	struct error ignored;

	TEXT_FORMAT(path, "%s/devices.list", logins);
	file_read_small(path, rules, sizeof(rules));
	return !text_starts_with(rules, "a ") ||
	       (cgroup_locate(&doctor->session->hierarchy, doctor->config->cgroup_parent, path,
			      &ignored) == 0 &&
		guards_cover(doctor->session, path));
}

/* Where logins have no cgroup that we know, any guard is taken to be theirs. */
static bool logins_are_guarded(const struct doctor *doctor, bool *share_a_v1_cgroup)
{
	const struct hierarchy *hierarchy = &doctor->session->hierarchy;
	char dir[CGROUP_PATH_SIZE];
	struct error ignored;
	struct stat st;

	if (!doctor->has_hierarchy || cgroup_locate(hierarchy, LOGIN_CGROUP, dir, &ignored) < 0 ||
	    stat(dir, &st) < 0)
		return doctor->config->guard.count > 0;
	*share_a_v1_cgroup = hierarchy->version == CGROUP_V1 && keeps_its_leases(doctor, dir);
	if (*share_a_v1_cgroup) {
		AUTO_CLOSEDIR DIR *sessions = opendir(dir);

		for (struct dirent *entry; sessions && (entry = readdir(sessions));)
			if (text_starts_with(entry->d_name, "user-"))
				*share_a_v1_cgroup = false;
	}
	/* Once bootstrap has run, a guard that the kernel could not apply is not on record. */
	return guards_cover(doctor->session, dir) &&
	       (!doctor->current || doctor->config->auto_guard == AUTO_GUARD_OFF ||
		guard_is_on_record(doctor->session, dir));
}

void check_logins(struct doctor *doctor)
{
	const struct session *session = doctor->session;
	struct open_nodes open = { 0 };
	bool shared = false, guarded = logins_are_guarded(doctor, &shared);

	if (doctor->current) {
		EACH (board, session->boards)
			note_board(&open, &board->hardware);
	} else if (session->discovery) {
		EACH (seen, *session->discovery)
			note_board(&open, &seen->hardware);
	}
	if (!open.boards || (guarded && !shared))
		return;
	doctor_say(doctor, LEVEL_WARNING, "logins can open %zu board%s %s: %s", open.boards,
		   open.boards == 1 ? "" : "s",
		   guarded ? "while another login holds them, since all share one v1 cgroup"
			   : "without a lease",
		   open.example);
	doctor_advise(doctor, "%sgive the nodes owner root and mode 0600 by a udev rule",
		      guarded ? ""
			      : "have `guard` in [fpga] cover the logins' cgroup, as guard = auto "
				"does for " LOGIN_CGROUP ", and " RUN_BOOTSTRAP ", or ");
}

static bool matches_a_device(const char *pattern)
{
	CLEANUP(globfree) glob_t paths = { 0 };
	struct stat st;

	glob(pattern, GLOB_NOESCAPE, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		if (stat(paths.gl_pathv[i], &st) == 0 && device_from_stat(&st).kind)
			return true;
	return false;
}

static void check_paths(struct doctor *doctor, const struct type_config *type,
			const struct allowed_entry *entry)
{
	for (const struct allowed_part *part = entry->parts;
	     part < entry->parts + entry->part_count; part++) {
		/* A plain path that stands alone is reported as a missing board. */
		if (part->form != ALLOWED_PATH ||
		    (entry->part_count == 1 && !allowed_part_is_glob(part)) ||
		    matches_a_device(part->text))
			continue;
		doctor_say(doctor, LEVEL_WARNING,
			   "%s:%u: allowed: %s matches no device node, so it fences nothing",
			   doctor->config->path, type->allowed_line, part->text);
		doctor_advise(doctor, "correct it, unless its nodes appear later");
	}
}

static bool is_listed(const struct discovery *discovery, const struct device *device)
{
	EACH (seen, *discovery)
		for (size_t i = 0; i < seen->hardware.node_count; i++)
			if (device_equal(&seen->hardware.nodes[i].device, device))
				return true;
	return false;
}

/* A plugin knows the nodes of the boards that it finds. For the others, only sysfs can tell. */
static void check_other_nodes(struct doctor *doctor, const struct hardware *board)
{
	uint64_t card = board->discovered || !board->node_count
				? 0
				: hardware_device_behind(&board->nodes->device);
	AUTO_CLOSEDIR DIR *numbers = card ? opendir("/sys/dev/char") : NULL;

	for (struct dirent *entry; numbers && (entry = readdir(numbers));) {
		char *rest;
		struct device other = { 'c', strtoul(entry->d_name, &rest, 10) };

		other.minor = *rest == ':' ? strtoul(rest + 1, NULL, 10) : 0;
		if (hardware_device_behind(&other) != card ||
		    is_listed(doctor->session->discovery, &other))
			continue;
		doctor_say(doctor, LEVEL_WARNING,
			   "the card of board %s has nodes that no fence covers, such as %u:%u",
			   board->id, other.major, other.minor);
		doctor_advise(doctor, "join them to it in `allowed`, as in /dev/xdma0_control + "
				      "/dev/xdma0_*");
		return;
	}
}

void report_unfenced_nodes(struct doctor *doctor)
{
	for (size_t i = 0; i < doctor->config->type_count; i++) {
		const struct type_config *type = &doctor->config->types[i];

		for (size_t j = 0; j < type->allowed_count; j++)
			check_paths(doctor, type, &type->allowed[j]);
	}
	if (doctor->session->discovery)
		EACH (seen, *doctor->session->discovery)
			check_other_nodes(doctor, &seen->hardware);
}

static void check_scrub_ip(struct doctor *doctor, const struct type_config *type,
			   const struct plugin_info *plugin)
{
	int found = doctor_find_image(doctor, type, &plugin->extensions, type->scrub_ip);

	if (found > 0) {
		doctor_say(doctor, LEVEL_OK, "type %s is scrubbed by loading %s", type->name,
			   type->scrub_ip);
	} else if (found < 0 || (plugin->operations & 1u << VENDOR_DOWNLOAD)) {
		doctor_say(doctor, LEVEL_WARNING,
			   "type %s: whether scrub_ip %s can be had is not known", type->name,
			   type->scrub_ip);
		doctor_advise(doctor, "try fpgalease ip prefetch %s --type %s", type->scrub_ip,
			      type->name);
	} else {
		doctor_say(doctor, LEVEL_ERROR,
			   "type %s: scrub_ip %s is in no repository, so no board can be scrubbed",
			   type->name, type->scrub_ip);
		doctor_advise(doctor, "run fpgalease ip add FILE --ip %s, or correct scrub_ip",
			      type->scrub_ip);
	}
}

void check_scrubs(struct doctor *doctor)
{
	const struct vendor *vendor = doctor->session->vendor;

	for (size_t i = 0; vendor && i < doctor->config->type_count; i++) {
		const struct type_config *type = &doctor->config->types[i];
		const struct plugin_info *plugin = vendor_plugin(vendor, type);

		if (!plugin)
			continue;
		if (type->scrub == SCRUB_NEVER) {
			doctor_say(doctor, LEVEL_WARNING,
				   "type %s has scrub = never, so a tenant can read what the last "
				   "left in a board's memory",
				   type->name);
			doctor_advise(doctor, "set scrub = between-users in [type.%s]", type->name);
		} else if (type->scrub_ip) {
			check_scrub_ip(doctor, type, plugin);
		} else if (!vendor_can(vendor, type, VENDOR_SCRUB)) {
			doctor_say(
				doctor, LEVEL_WARNING,
				"type %s has no scrub, so each new user's image is loaded afresh; "
				"one who names no IP is refused a used board whose IP is unknown",
				type->name);
			doctor_advise(
				doctor,
				"give [type.%s] a scrub command or a scrub_ip; or, if its users "
				"trust each other, scrub = never",
				type->name);
		} else if (!(plugin->flags & FPGALEASE_PLUGIN_WIPES_MEMORY)) {
			doctor_say(doctor, LEVEL_WARNING,
				   "type %s: no scrub is known to wipe the boards' memory, so a "
				   "tenant may read what the last left there",
				   type->name);
			doctor_advise(doctor, "set scrub_ip in [type.%s] to a design that wipes it",
				      type->name);
		}
	}
}
