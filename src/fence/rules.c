/* SPDX-License-Identifier: Apache-2.0 */
/*
 * On v1, the kernel never lets a cgroup allow more than its parent does. Denying a device also
 * denies it in all descendants, and there the kernel drops the whole of any wildcard rule that
 * covers the device. Allowing a device changes only the one cgroup.
 */
#include "fence/rules.h"

#include "fence/denials.h"
#include "fence/probe.h"
#include "fence/wildcard.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* What a walk over the tree passes from a cgroup to its children. */
struct walk {
	const struct device_set *devices;
	const struct device_set *taken_above;
	bool ours;
	enum restore_scope scope;
};

static int read_rules(const struct cgroup_dir *dir, struct rule_list *rules)
{
	AUTO_FREE char *text = NULL;

	return cgroup_dir_read(dir, "devices.list", &text) < 0 ? -1 : rule_list_parse(text, rules);
}

static int open_for_rules(const struct cgroup_dir *dir, const char *file)
{
	return openat(dir->fd, file, O_WRONLY | O_CLOEXEC);
}

static int write_rule(int fd, const struct device *device, unsigned int access)
{
	char text[RULE_TEXT_SIZE];

	rule_format(&(struct device_access){ *device, access }, text);
	return file_write_all(fd, text, strlen(text));
}

static int write_rules(const struct cgroup_dir *dir, const char *file, const struct device_set *set)
{
	AUTO_CLOSE int fd = set->count ? open_for_rules(dir, file) : -1;

	for (size_t i = 0; i < set->count; i++)
		if (fd < 0 || write_rule(fd, &set->items[i].device, set->items[i].access) < 0)
			return -1;
	return 0;
}

/*
 * Allows as much of `access` as the parent allows, and returns that part, or -1. If the parent
 * allows mknod by one rule and opening by another, only opening is allowed here. The kernel would
 * otherwise merge the two into one rule, which no single rule of the parent covers, and would drop
 * that rule the next time that an ancestor denies anything.
 */
static int allow_what_parent_has(int fd, const struct device *device, unsigned int access)
{
	const unsigned int parts[] = { access, access & ACCESS_OPEN, ACCESS_READ, ACCESS_WRITE,
				       ACCESS_MKNOD };
	unsigned int allowed = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (!(parts[i] & access))
			continue;
		if (write_rule(fd, device, parts[i]) == 0)
			allowed |= parts[i];
		else if (errno != EPERM)
			return -1;
		if (allowed && i < 2)
			break;
	}
	return (int)allowed;
}

static int allow_narrower(const struct cgroup_dir *dir, const struct rule_list *rules,
			  struct device_set *narrower)
{
	AUTO_CLOSE int fd = narrower->count ? open_for_rules(dir, "devices.allow") : -1;

	/* The kernel merges a new rule with an existing rule for the same device numbers. */
	for (size_t i = 0; i < rules->count; i++) {
		struct device_access *same = device_set_find(narrower, &rules->items[i].device);

		if (same)
			same->access |= rules->items[i].access;
	}
	for (size_t i = 0; i < narrower->count; i++) {
		const struct device_access *rule = &narrower->items[i];

		if (fd < 0 || allow_what_parent_has(fd, &rule->device, rule->access) < 0)
			return -1;
	}
	return 0;
}

static int listed_access(const struct rule_list *rules, const struct device_set *devices,
			 struct device_set *allowed)
{
	for (size_t i = 0; i < devices->count; i++) {
		const struct device_access *item = &devices->items[i];
		unsigned int access = item->access;

		if (!rules->allows_all)
			access &= rule_list_access(rules, &item->device);
		if (access && device_set_add(allowed, &item->device, access) < 0)
			return -1;
	}
	return 0;
}

int rules_access(const struct cgroup_dir *dir, const struct device_set *devices,
		 struct device_set *allowed)
{
	AUTO_RULES struct rule_list rules = { 0 };

	if (read_rules(dir, &rules) < 0)
		return -1;
	return rules.allows_all ? probe_access(dir, devices, allowed)
				: listed_access(&rules, devices, allowed);
}

/*
 * Plans how to cut the devices in `closing` out of the cgroup's wildcards: first allow the rules in
 * `narrower`, and then deny those in `wildcards`.
 */
static int plan_narrowing(const struct rule_list *rules, const struct device_set *closing,
			  struct device_set *narrower, struct device_set *wildcards)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct device_access *rule = &rules->items[i];
		unsigned int conflict = wildcard_conflict(rule, closing);

		if (conflict && (wildcard_narrow(rule, closing, narrower) < 0 ||
				 device_set_add(wildcards, &rule->device, conflict) < 0))
			return -1;
	}
	return 0;
}

static int cannot_change(const struct cgroup_dir *dir, struct error *err)
{
	if (errno == E2BIG)
		return error_raise(err, REASON_CGROUP, "have its executor allow devices one by one",
				   "the cgroup %s allows boards through a wildcard that would take "
				   "too many rules to narrow",
				   dir->path);
	return error_raise(
		err, REASON_CGROUP,
		"run as root with CAP_SYS_ADMIN, and check that it is mounted for writing",
		"cannot change the device rules of the cgroup %s as user %u: %m", dir->path,
		geteuid());
}

int rules_check(const struct cgroup_dir *dir, const struct device_set *devices, struct error *err)
{
	AUTO_SET struct device_set narrower = { 0 }, wildcards = { 0 };
	AUTO_RULES struct rule_list rules = { 0 };

	if (read_rules(dir, &rules) < 0 ||
	    plan_narrowing(&rules, devices, &narrower, &wildcards) < 0)
		return cannot_change(dir, err);
	return 0;
}

/*
 * Records the access that is open in this cgroup and that we are about to deny. If a device is
 * already closed in a descendant and we have no record of it, someone else denied it. It gets an
 * empty entry, so that we never allow it there later.
 */
static int record(const struct cgroup_dir *dir, const struct device_set *devices,
		  const struct device_set *open, const struct device_set *before)
{
	AUTO_SET struct device_set taken = { 0 };
	bool changed = false;

	if (denials_read(dir, &taken) < 0)
		return -1;
	for (size_t i = 0; i < devices->count; i++) {
		const struct device *device = &devices->items[i].device;
		const struct device_access *known = device_set_find(before, device);
		unsigned int earlier = known ? known->access : 0;
		unsigned int more = device_set_access(open, device) & ~earlier;

		if (!more && (known || dir->depth == 0))
			continue;
		if (device_set_add(&taken, device, earlier | more) < 0)
			return -1;
		changed = true;
	}
	return changed ? denials_write(dir, &taken) : 0;
}

/*
 * Reads the recorded denials that apply to the cgroup. One that has its own list of allowed devices
 * does not inherit its parent's record, because it may never have allowed those devices.
 */
static int read_taken(const struct cgroup_dir *dir, const struct rule_list *rules,
		      const struct walk *walk, struct device_set *taken)
{
	if (denials_read(dir, taken) < 0)
		return -1;
	return rules->allows_all ? denials_inherit(taken, walk->taken_above) : 0;
}

/*
 * The kernel drops a child's rule unless one single rule of the parent covers it. So before the
 * parent's wildcards go, the parent must allow each rule of a child that depended on them.
 */
struct support {
	const struct device_set *wildcards, *narrower; /* the parent's plan */
	struct device_set needed;
};

static int find_support(const struct cgroup_dir *child, UNUSED const char *name, void *data)
{
	AUTO_RULES struct rule_list rules = { 0 };
	struct support *support = data;
	struct rule_list going = { .items = support->wildcards->items,
				   .count = support->wildcards->count };

	if (read_rules(child, &rules) < 0)
		return -1;
	for (size_t i = 0; i < rules.count; i++) {
		const struct device_access *rule = &rules.items[i];

		if (rule->access & rule_list_access(&going, &rule->device) &&
		    rule->access & ~device_set_access(support->narrower, &rule->device) &&
		    device_set_add(&support->needed, &rule->device, rule->access) < 0)
			return -1;
	}
	return 0;
}

/* Call this after closing the children, so that none of their rules covers a closed device. */
static int drop_wildcards(const struct cgroup_dir *dir, const struct device_set *wildcards,
			  const struct device_set *narrower)
{
	struct support support = { wildcards, narrower };
	bool failed = wildcards->count && (cgroup_dir_each_child(dir, find_support, &support) < 0 ||
					   write_rules(dir, "devices.allow", &support.needed) < 0);

	device_set_done(&support.needed);
	return failed ? -1 : write_rules(dir, "devices.deny", wildcards);
}

/* The kernel lets a child cgroup allow only what its parent does not deny. */
static int allow_in_child(int fd, const struct device_set *devices, struct device_set *allowed)
{
	for (size_t i = 0; i < devices->count; i++) {
		const struct device_access *item = &devices->items[i];

		for (unsigned int part = 1; part <= item->access; part <<= 1) {
			if (!(part & item->access))
				continue;
			if (write_rule(fd, &item->device, part) == 0
				    ? device_set_add(allowed, &item->device, part) < 0
				    : errno != EPERM)
				return -1;
		}
	}
	return 0;
}

/*
 * Finds what is open in a cgroup that allows all. If no device node can be made to try, it asks
 * through a child cgroup. That is the second choice, since an executor cannot remove its cgroup
 * while the child exists.
 */
static int find_open(const struct cgroup_dir *dir, const struct device_set *devices,
		     struct device_set *allowed)
{
	char child[32], file[64];

	if (probe_access(dir, devices, allowed) == 0)
		return 0;
	TEXT_FORMAT(child, "fpgalease-probe-%d", getpid());
	TEXT_FORMAT(file, "%s/devices.allow", child);
	if (mkdirat(dir->fd, child, 0700) < 0 && errno != EEXIST)
		return -1;

	AUTO_CLOSE int fd = open_for_rules(dir, file);
	int result = fd < 0 ? -1 : allow_in_child(fd, devices, allowed), saved = errno;

	unlinkat(dir->fd, child, AT_REMOVEDIR);
	errno = saved;
	return result;
}

static int close_tree(const struct cgroup_dir *dir, UNUSED const char *name, void *data)
{
	AUTO_SET struct device_set open = { 0 }, before = { 0 }, narrower = { 0 },
				   wildcards = { 0 };
	AUTO_RULES struct rule_list rules = { 0 };
	const struct walk *walk = data;

	if (read_rules(dir, &rules) < 0)
		return -1;
	/*
	 * A cgroup that allows all does not list its denials, so we ask the kernel, unless the
	 * cgroup is ours.
	 */
	if ((rules.allows_all && !walk->ours ? find_open(dir, walk->devices, &open)
					     : listed_access(&rules, walk->devices, &open)) < 0)
		return -1;
	if (plan_narrowing(&rules, &open, &narrower, &wildcards) < 0 ||
	    read_taken(dir, &rules, walk, &before) < 0 ||
	    record(dir, walk->devices, &open, &before) < 0)
		return -1;
	if (!open.count)
		return 0;

	/* Allow the narrower rules before a wildcard goes, and close children before parents. */
	struct walk below = { .devices = &open, .taken_above = &before };

	if (allow_narrower(dir, &rules, &narrower) < 0 ||
	    cgroup_dir_each_child(dir, close_tree, &below) < 0 ||
	    drop_wildcards(dir, &wildcards, &narrower) < 0)
		return -1;
	return write_rules(dir, "devices.deny", &open);
}

static int start_walk(const struct cgroup_dir *dir, cgroup_visitor *visit, struct walk walk,
		      struct error *err)
{
	AUTO_SET struct device_set above = { 0 };
	struct cgroup_dir top = *dir;

	top.depth = 0;
	walk.taken_above = &above;
	if (walk.devices->count &&
	    (denials_read_above(&top, &above) < 0 || visit(&top, NULL, &walk) < 0))
		return cannot_change(dir, err);
	return 0;
}

int rules_close(const struct cgroup_dir *dir, const struct device_set *devices, bool ours,
		struct error *err)
{
	return start_walk(dir, close_tree, (struct walk){ .devices = devices, .ours = ours }, err);
}

/* If the parent denies a device, returns 1 with it in *refused, or skips it if that is NULL. */
static int grant_here(const struct cgroup_dir *dir, const struct device_set *devices,
		      struct device *refused)
{
	AUTO_CLOSE int fd = open_for_rules(dir, "devices.allow");

	for (size_t i = 0; i < devices->count; i++) {
		const struct device_access *item = &devices->items[i];
		int allowed = fd < 0 ? -1 : allow_what_parent_has(fd, &item->device, item->access);

		if (allowed < 0)
			return -1;
		if (refused && (allowed & ACCESS_OPEN) != ACCESS_OPEN) {
			*refused = item->device;
			return 1;
		}
	}
	return 0;
}

static int grant_tree(const struct cgroup_dir *dir, UNUSED const char *name, void *devices)
{
	if (mark_is_set(dir, MARK_FENCE))
		return 0;
	if (grant_here(dir, devices, NULL) < 0)
		return -1;
	return cgroup_dir_each_child(dir, grant_tree, devices);
}

int rules_grant(const struct cgroup_dir *dir, const struct device_set *devices,
		struct device *refused, struct error *err)
{
	if (!devices->count)
		return 0;

	int result = grant_here(dir, devices, refused);

	if (result == 0)
		result = cgroup_dir_each_child(dir, grant_tree, (void *)devices);
	return result < 0 ? cannot_change(dir, err) : result;
}

/* Allows again what `taken` lists for these devices, and adds what was allowed to `restored`. */
static int restore_here(const struct cgroup_dir *dir, const struct device_set *devices,
			const struct device_set *taken, struct device_set *restored)
{
	AUTO_CLOSE int fd = open_for_rules(dir, "devices.allow");

	for (size_t i = 0; i < devices->count; i++) {
		const struct device *device = &devices->items[i].device;
		unsigned int access = device_set_access(taken, device) & devices->items[i].access;

		if (!access)
			continue;

		int allowed = fd < 0 ? -1 : allow_what_parent_has(fd, device, access);

		if (allowed < 0 || (allowed && device_set_add(restored, device, allowed) < 0))
			return -1;
	}
	return 0;
}

/* Removes the restored access from the record, so that a later denial counts as someone else's. */
static int forget(const struct cgroup_dir *dir, const struct device_set *restored)
{
	AUTO_SET struct device_set taken = { 0 };
	size_t kept = 0;

	if (denials_read(dir, &taken) < 0)
		return -1;
	if (!taken.count)
		return 0;
	for (size_t i = 0; i < taken.count; i++) {
		struct device_access entry = taken.items[i];
		unsigned int back = device_set_access(restored, &entry.device);

		entry.access &= ~back;
		if (entry.access || !back)
			taken.items[kept++] = entry;
	}
	taken.count = kept;
	return denials_write(dir, &taken);
}

static int restore_tree(const struct cgroup_dir *dir, UNUSED const char *name, void *data)
{
	AUTO_SET struct device_set taken = { 0 }, restored = { 0 };
	AUTO_RULES struct rule_list rules = { 0 };
	struct walk walk = *(const struct walk *)data;

	if (walk.scope != RESTORE_ALL && mark_is_set(dir, MARK_FENCE))
		return 0;
	if (read_rules(dir, &rules) < 0 || read_taken(dir, &rules, &walk, &taken) < 0 ||
	    restore_here(dir, walk.devices, &taken, &restored) < 0)
		return -1;
	if (walk.scope == RESTORE_HERE)
		return 0;
	walk.taken_above = &taken;
	if (cgroup_dir_each_child(dir, restore_tree, &walk) < 0)
		return -1;
	return restored.count ? forget(dir, &restored) : 0;
}

int rules_restore(const struct cgroup_dir *dir, const struct device_set *devices,
		  enum restore_scope scope, struct error *err)
{
	return start_walk(dir, restore_tree, (struct walk){ .devices = devices, .scope = scope },
			  err);
}
