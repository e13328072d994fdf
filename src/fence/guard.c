/* SPDX-License-Identifier: Apache-2.0 */
/*
 * On v2 the guard is one program. On v1 a child cannot have what its parent lacks, so a held board
 * is open in each cgroup on the way down to its holder, and denied in every one that branches off.
 * mknod is left alone there: runtimes allow it for all devices, and would fail beneath a denial.
 */
#include "fence/guard.h"

#include "fence/attach.h"
#include "fence/denials.h"
#include "fence/program.h"
#include "fence/rules.h"

#include <string.h>

/* A v1 cgroup on the way, with the rules whose holders may lie beneath it. */
struct way {
	const struct guard *guard;
	const char *path;
	const struct device_set *undecided;
	struct error *err;
	bool failed; /* with *err filled */
};

enum standing {
	OFF_THE_WAY,
	ON_THE_WAY,
	HOLDING
};

static enum standing standing_towards(const char *path, const char *holder)
{
	if (cgroup_is_within(path, holder))
		return HOLDING;
	return cgroup_is_within(holder, path) ? ON_THE_WAY : OFF_THE_WAY;
}

static enum standing standing_for(const char *path, const struct guard *guard,
				  const struct guard_rule *rule)
{
	enum standing best =
		guard->vendor_cgroup ? standing_towards(path, guard->vendor_cgroup) : OFF_THE_WAY;

	for (size_t i = 0; i < rule->holder_count; i++) {
		enum standing standing = standing_towards(path, rule->holders[i].path);

		if (standing > best)
			best = standing;
	}
	return best;
}

static int all_devices(const struct guard *guard, struct device_set *set)
{
	for (size_t i = 0; i < guard->rule_count; i++)
		if (device_set_add(set, &guard->rules[i].device, ACCESS_OPEN) < 0)
			return -1;
	return 0;
}

static int sort_by_standing(const struct way *way, struct device_set *off, struct device_set *on,
			    struct device_set *held)
{
	struct device_set *sets[] = { [OFF_THE_WAY] = off, [ON_THE_WAY] = on, [HOLDING] = held };

	for (size_t i = 0; i < way->guard->rule_count; i++) {
		const struct guard_rule *rule = &way->guard->rules[i];

		if (device_set_find(way->undecided, &rule->device) &&
		    device_set_add(sets[standing_for(way->path, way->guard, rule)], &rule->device,
				   ACCESS_OPEN) < 0)
			return -1;
	}
	return 0;
}

static int guard_child(const struct cgroup_dir *child, const char *name, void *data);

static int guard_tree(const struct cgroup_dir *dir, const struct way *way)
{
	AUTO_SET struct device_set off = { 0 }, on = { 0 }, held = { 0 };
	struct way below = *way;

	if (sort_by_standing(way, &off, &on, &held) < 0)
		return error_oom(way->err);
	if (rules_close(dir, &off, false, way->err) < 0 ||
	    rules_restore(dir, &on, RESTORE_HERE, way->err) < 0 ||
	    rules_restore(dir, &held, RESTORE_UNFENCED, way->err) < 0)
		return -1;
	below.undecided = &on;
	if (!on.count || cgroup_dir_each_child(dir, guard_child, &below) == 0)
		return 0;
	if (below.failed)
		return -1;
	return error_raise(way->err, REASON_GUARD, "run as root",
			   "cannot list the cgroups beneath %s: %m", way->path);
}

static int guard_child(const struct cgroup_dir *child, const char *name, void *data)
{
	struct way *above = data, way = *above;
	AUTO_FREE char *path = NULL;

	if (asprintf(&path, "%s/%s", above->path, name) < 0) {
		path = NULL;
		return -1;
	}
	way.path = path;
	if (guard_tree(child, &way) == 0)
		return 0;
	above->failed = !cgroup_vanished();
	return -1;
}

static int restore_retired(const struct cgroup_dir *dir, const struct guard *guard,
			   struct error *err)
{
	AUTO_SET struct device_set retired = { 0 };

	if (device_set_add_list(&retired, &guard->retired, ACCESS_ALL) < 0)
		return error_oom(err);
	return rules_restore(dir, &retired, RESTORE_ALL, err);
}

static int cannot_mark(const struct cgroup_dir *dir, struct error *err)
{
	return error_raise(
		err, REASON_GUARD, "run as root, and check that it is mounted for writing",
		"cannot change the guard on the cgroup %s as user %u: %m", dir->path, geteuid());
}

static int apply_v1(const struct cgroup_dir *dir, const struct guard *guard, struct error *err)
{
	AUTO_SET struct device_set devices = { 0 };
	struct way way = { guard, dir->path, &devices, err };

	if (all_devices(guard, &devices) < 0)
		return error_oom(err);
	if (mark_set(dir, MARK_GUARD) < 0)
		return cannot_mark(dir, err);
	return guard_tree(dir, &way) < 0 ? -1 : restore_retired(dir, guard, err);
}

static int exclusive_program(const struct cgroup_dir *dir, struct error *err)
{
	return error_raise(
		err, REASON_GUARD, "guard a cgroup above that program",
		"cannot guard the cgroup %s: it or one above it has an exclusive device program",
		dir->path);
}

static int load_program(const struct cgroup_dir *dir, const struct guard *guard, struct error *err)
{
	int program = program_load_guard(guard, strstr(basename(dir->path), POD_CGROUP), err);

	return program < 0 ? error_prefix(err, "cannot guard the cgroup %s", dir->path) : program;
}

static int apply_v2(const struct cgroup_dir *dir, const struct guard *guard, struct error *err)
{
	AUTO_CLOSE int program = load_program(dir, guard, err);
	int barred = program < 0 ? -1 : attach_replace(dir, program, GUARD_PROGRAM, err);

	return barred > 0 ? exclusive_program(dir, err) : barred;
}

static int check_v1(const struct cgroup_dir *dir, const struct guard *guard, struct error *err)
{
	AUTO_SET struct device_set devices = { 0 };

	if (mark_is_set(dir, MARK_GUARD))
		return 0;
	return all_devices(guard, &devices) < 0 ? error_oom(err) : rules_check(dir, &devices, err);
}

static int check_v2(const struct cgroup_dir *dir, struct error *err)
{
	AUTO_CLOSE int program = attach_find(dir, GUARD_PROGRAM);

	if (program >= 0)
		return 0;
	program = load_program(dir, &(struct guard){ 0 }, err);
	if (program < 0)
		return -1;
	return attach_is_barred(dir, false) > 0 ? exclusive_program(dir, err) : 0;
}

int guard_is_impossible(const char *cgroup, const struct guard *guard, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;

	if (cgroup_dir_require(cgroup, &dir, err) < 0)
		return -1;
	if ((dir.version == CGROUP_V1 ? check_v1(&dir, guard, err) : check_v2(&dir, err)) == 0)
		return 0;
	return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? -1 : 1;
}

bool guard_is_foreign(const char *cgroup, const struct guard *guard)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	AUTO_SET struct device_set denied = { 0 };
	AUTO_CLOSE int program = -1;
	struct device device, missing;

	if (cgroup_dir_open(cgroup, &dir) < 0)
		return false;
	if (dir.version == CGROUP_V2)
		program = attach_find(&dir, GUARD_PROGRAM);
	if (program < 0 && (!mark_is_set(&dir, MARK_GUARD) || denials_read(&dir, &denied) < 0))
		return false;
	for (size_t i = 0; i < guard->rule_count; i++) {
		device = guard->rules[i].device;
		if (device_set_find(&denied, &device) ||
		    (program >= 0 &&
		     program_covers(program, &(struct device_list){ &device, 1 }, &missing)))
			return false;
	}
	return true;
}

bool guard_is_present(const char *cgroup)
{
	return guard_is_foreign(cgroup, &(struct guard){ 0 });
}

int guard_apply(const char *cgroup, const struct guard *guard, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;

	if (cgroup_dir_require(cgroup, &dir, err) < 0)
		return -1;
	return (dir.version == CGROUP_V1 ? apply_v1 : apply_v2)(&dir, guard, err);
}

int guard_remove(const char *cgroup, const struct guard *guard, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	AUTO_SET struct device_set devices = { 0 };

	if (cgroup_dir_require(cgroup, &dir, err) < 0)
		return cgroup_vanished() ? 0 : -1;
	if (dir.version == CGROUP_V2)
		return attach_remove(&dir, GUARD_PROGRAM, err);
	if (!mark_is_set(&dir, MARK_GUARD))
		return 0;
	/* The recorded denials still have boards that the configuration has since lost. */
	if (denials_read(&dir, &devices) < 0 || all_devices(guard, &devices) < 0)
		return error_oom(err);
	if (rules_restore(&dir, &devices, RESTORE_UNFENCED, err) < 0 ||
	    restore_retired(&dir, guard, err) < 0)
		return -1;
	return mark_clear(&dir, MARK_GUARD) < 0 ? cannot_mark(&dir, err) : 0;
}

static int verify_v1(const struct cgroup_dir *dir, const struct guard *guard, struct error *err)
{
	AUTO_SET struct device_set devices = { 0 }, off = { 0 }, others = { 0 }, open = { 0 };
	struct way way = { guard, dir->path, &devices, err };

	if (!mark_is_set(dir, MARK_GUARD))
		return 1;
	if (all_devices(guard, &devices) < 0 || sort_by_standing(&way, &off, &others, &others) < 0)
		return error_oom(err);
	if (rules_access(dir, &off, &open) < 0)
		return error_raise(err, REASON_GUARD, "that needs root with CAP_MKNOD",
				   "cannot try the devices from inside the cgroup %s: %m",
				   dir->path);
	return open.count > 0;
}

static int verify_v2(const struct cgroup_dir *dir, const struct guard *guard, struct error *err)
{
	AUTO_FREE struct device *items = calloc(guard->rule_count + 1, sizeof(*items));
	struct device missing;

	if (!items)
		return error_oom(err);

	AUTO_CLOSE int program = attach_find(dir, GUARD_PROGRAM);

	if (program < 0 && errno == ENOENT)
		return 1;
	if (program < 0)
		return error_raise(err, REASON_GUARD, "run as root",
				   "cannot look for the guard on the cgroup %s: %m", dir->path);
	for (size_t i = 0; i < guard->rule_count; i++)
		items[i] = guard->rules[i].device;
	return !program_covers(program, &(struct device_list){ items, guard->rule_count },
			       &missing);
}

int guard_verify(const char *cgroup, const struct guard *guard, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;

	if (cgroup_dir_require(cgroup, &dir, err) < 0)
		return cgroup_vanished() ? 1 : -1;
	return (dir.version == CGROUP_V1 ? verify_v1 : verify_v2)(&dir, guard, err);
}
