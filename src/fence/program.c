/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Each program is a fixed few instructions and a hash map, so that neither the verifier's work nor
 * the cost of an open grows with the number of boards. The map is filled before the program is
 * attached and never changed: a new fence is a new program.
 */
#include "fence/program.h"

#include "cgroup/tree.h"
#include "fence/bpf.h"

#include <string.h>
#include <sys/stat.h>

#define LICENSE "Apache-2.0"
#define LOAD_TRIES 5
#define MAX_LEVELS 32 /* a guard does not recognise a lease's cgroup that lies deeper */

/*
 * The map has three kinds of key:
 *
 *   {device, cgroup 0}   the device is closed; the value says whether root may open it
 *   {device, cgroup}     that cgroup holds the device
 *   {no device, cgroup}  that cgroup may open everything
 *
 * A key holds the low 32 bits of a cgroup's id, which match its inode number on every kernel.
 */
struct key {
	uint32_t type, major, minor, cgroup;
};

enum {
	R0,
	R1,
	R2,
	LEVEL = 6,
	FRAME = 10
};

#define INSN(op, to, from, offset, value)                                                          \
	{                                                                                          \
		(op), (to), (from), (offset), (value)                                              \
	}
#define SET(to, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define COPY(to, from) INSN(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define LOW_HALF(of) INSN(BPF_ALU | BPF_MOV | BPF_X, of, of, 0, 0)
#define ALU(op, to, value) INSN(BPF_ALU64 | (op) | BPF_K, to, 0, 0, value)
#define LOAD(to, from, offset) INSN(BPF_LDX | BPF_MEM | BPF_W, to, from, offset, 0)
#define STORE(offset, from) INSN(BPF_STX | BPF_MEM | BPF_W, FRAME, from, offset, 0)
#define ZERO(offset) INSN(BPF_ST | BPF_MEM | BPF_W, FRAME, 0, offset, 0)
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define SKIP_IF(op, left, value, count) INSN(BPF_JMP | (op) | BPF_K, left, 0, count, value)
#define RETURN(verdict) SET(R0, verdict), INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
#define ALLOW_UNLESS(op, left, value) SKIP_IF(op, left, value, 2), RETURN(1)
#define LOOK_UP(map, key)                                                                          \
	INSN(BPF_LD | BPF_DW | BPF_IMM, R1, BPF_PSEUDO_MAP_FD, 0, map), INSN(0, 0, 0, 0, 0),       \
		COPY(R2, FRAME), ALU(BPF_ADD, R2, key), CALL(map_lookup_elem)

/* The offsets of the two map keys that a program builds on its stack. */
#define DEVICE_KEY (-(int)sizeof(struct key))
#define EXEMPT_KEY (2 * DEVICE_KEY)
#define AT(which, field) ((which) + (int)offsetof(struct key, field))
#define ASKED(field) offsetof(struct bpf_cgroup_dev_ctx, field)

struct code {
	struct bpf_insn items[96];
	size_t count;
};

#define EMIT(code, ...)                                                                            \
	emit(code, (const struct bpf_insn[]){ __VA_ARGS__ },                                       \
	     sizeof((const struct bpf_insn[]){ __VA_ARGS__ }))

static void emit(struct code *code, const struct bpf_insn *items, size_t size)
{
	memcpy(code->items + code->count, items, size);
	code->count += size / sizeof(*items);
}

/* Allows any device that is not in the map. For one that is, R0 then points to its value. */
static void allow_unmanaged(struct code *code, int map)
{
	EMIT(code, LOAD(R2, R1, ASKED(access_type)), ALU(BPF_AND, R2, 0xffff),
	     STORE(AT(DEVICE_KEY, type), R2));
	EMIT(code, LOAD(R2, R1, ASKED(major)), STORE(AT(DEVICE_KEY, major), R2));
	EMIT(code, LOAD(R2, R1, ASKED(minor)), STORE(AT(DEVICE_KEY, minor), R2));
	EMIT(code, ZERO(AT(DEVICE_KEY, cgroup)));
	EMIT(code, LOOK_UP(map, DEVICE_KEY), ALLOW_UNLESS(BPF_JNE, R0, 0));
}

static void allow_mknod(struct code *code)
{
	EMIT(code, LOAD(R2, R1, ASKED(access_type)), ALU(BPF_RSH, R2, 16),
	     ALLOW_UNLESS(BPF_JNE, R2, BPF_DEVCG_ACC_MKNOD));
}

static void allow_root_where_drained(struct code *code)
{
	EMIT(code, LOAD(R0, R0, 0), SKIP_IF(BPF_JEQ, R0, 0, 5));
	EMIT(code, CALL(get_current_uid_gid), LOW_HALF(R0), ALLOW_UNLESS(BPF_JNE, R0, 0));
}

/*
 * Allows the device if the process's cgroup, or any ancestor, holds it or may open everything.
 * Every level is tried, because inside a cgroup namespace we cannot know how deep a cgroup lies.
 */
static void allow_holders(struct code *code, int map)
{
	EMIT(code, ZERO(AT(EXEMPT_KEY, type)), ZERO(AT(EXEMPT_KEY, major)),
	     ZERO(AT(EXEMPT_KEY, minor)), SET(LEVEL, 0));

	int loop = (int)code->count;

	EMIT(code, COPY(R1, LEVEL), CALL(get_current_ancestor_cgroup_id), LOW_HALF(R0));
	EMIT(code, SKIP_IF(BPF_JNE, R0, 0, 2), RETURN(0));
	EMIT(code, STORE(AT(DEVICE_KEY, cgroup), R0), STORE(AT(EXEMPT_KEY, cgroup), R0));
	EMIT(code, LOOK_UP(map, DEVICE_KEY), ALLOW_UNLESS(BPF_JEQ, R0, 0));
	EMIT(code, LOOK_UP(map, EXEMPT_KEY), ALLOW_UNLESS(BPF_JEQ, R0, 0));
	EMIT(code, ALU(BPF_ADD, LEVEL, 1));
	EMIT(code, SKIP_IF(BPF_JLE, LEVEL, MAX_LEVELS, loop - (int)code->count - 1));
}

static const char *remedy_for_refusal(void)
{
	if (errno == EPERM)
		return "run as root with CAP_SYS_ADMIN, where bpf(2) is not filtered";
	if (errno == ENOSYS)
		return "build the kernel with CONFIG_BPF_SYSCALL and CONFIG_CGROUP_BPF";
	return "it needs CONFIG_CGROUP_BPF, and for a guard Linux 6.1";
}

static int cannot_load(const char *what, struct error *err)
{
	return error_raise(err, REASON_CGROUP, remedy_for_refusal(),
			   "the kernel refused the %s device program: %m", what);
}

static int load(const char *name, struct code *code)
{
	BPF_ARGUMENT(argument);
	int program, tries = 0;

	EMIT(code, RETURN(0));
	argument.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
	argument.insns = (uintptr_t)code->items;
	argument.insn_cnt = code->count;
	argument.license = (uintptr_t)LICENSE;
	TEXT_COPY(argument.prog_name, name);
	/* The verifier gives up with EAGAIN when a signal arrives. */
	do
		program = bpf_call(BPF_PROG_LOAD, &argument);
	while (program < 0 && errno == EAGAIN && ++tries < LOAD_TRIES);
	return program;
}

static int make_map(size_t entries)
{
	BPF_ARGUMENT(argument);

	argument.map_type = BPF_MAP_TYPE_HASH;
	argument.key_size = sizeof(struct key);
	argument.value_size = sizeof(uint32_t);
	argument.max_entries = entries + 1;
	return bpf_call(BPF_MAP_CREATE, &argument);
}

/* `command` is BPF_MAP_UPDATE_ELEM or BPF_MAP_LOOKUP_ELEM, whose value is not wanted. */
static int use_entry(enum bpf_cmd command, int map, struct key key, uint32_t value)
{
	BPF_ARGUMENT(argument);

	argument.map_fd = map;
	argument.key = (uintptr_t)&key;
	argument.value = (uintptr_t)&value;
	return bpf_call(command, &argument);
}

static int describe(int program, struct bpf_prog_info *info)
{
	BPF_ARGUMENT(argument);

	argument.info.bpf_fd = program;
	argument.info.info = (uintptr_t)info;
	argument.info.info_len = sizeof(*info);
	return bpf_call(BPF_OBJ_GET_INFO_BY_FD, &argument);
}

static struct key key_of(const struct device *device, uint64_t cgroup)
{
	return (struct key){ device->kind == 'b' ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR,
			     device->major, device->minor, (uint32_t)cgroup };
}

static int put(int map, struct key key, uint32_t value)
{
	return use_entry(BPF_MAP_UPDATE_ELEM, map, key, value);
}

int program_load_fence(const struct device_list *closed, struct error *err)
{
	AUTO_CLOSE int map = make_map(closed->count);
	struct code code = { 0 };

	if (map < 0)
		return cannot_load("fence's", err);
	for (size_t i = 0; i < closed->count; i++)
		if (put(map, key_of(&closed->items[i], 0), false) < 0)
			return cannot_load("fence's", err);
	allow_unmanaged(&code, map);

	int program = load(FENCE_PROGRAM, &code);

	return program < 0 ? cannot_load("fence's", err) : program;
}

/* Returns 0 unless `path` is a v2 cgroup, since a v1 cgroup may have the same inode number. */
static uint64_t cgroup_id(const char *path)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	struct stat st;

	if (cgroup_dir_open(path, &dir) < 0 || dir.version != CGROUP_V2 || fstat(dir.fd, &st) < 0)
		return 0;
	return st.st_ino;
}

static uint64_t holder_id(const struct cgroup_ref *holder)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;

	if (!holder->inode)
		return cgroup_id(holder->path);
	return cgroup_dir_open(holder->path, &dir) == 0 && dir.version != CGROUP_V2 ? 0
										    : holder->inode;
}

static int fill_guard_map(int map, const struct guard *guard)
{
	uint64_t vendor = guard->vendor_cgroup ? cgroup_id(guard->vendor_cgroup) : 0;

	if (vendor && put(map, (struct key){ .cgroup = (uint32_t)vendor }, 0) < 0)
		return -1;
	for (size_t i = 0; i < guard->rule_count; i++) {
		const struct guard_rule *rule = &guard->rules[i];

		if (put(map, key_of(&rule->device, 0), rule->open_to_root) < 0)
			return -1;
		for (size_t j = 0; j < rule->holder_count; j++) {
			uint64_t holder = holder_id(&rule->holders[j]);

			if (holder && put(map, key_of(&rule->device, holder), 0) < 0)
				return -1;
		}
	}
	return 0;
}

int program_load_guard(const struct guard *guard, bool for_pods, struct error *err)
{
	size_t entries = guard->rule_count;
	struct code code = { 0 };

	for (size_t i = 0; i < guard->rule_count; i++)
		entries += guard->rules[i].holder_count;

	AUTO_CLOSE int map = make_map(entries);

	if (map < 0 || fill_guard_map(map, guard) < 0)
		return cannot_load("guard's", err);
	if (for_pods)
		allow_mknod(&code);
	allow_unmanaged(&code, map);
	if (!for_pods)
		allow_root_where_drained(&code);
	allow_holders(&code, map);

	int program = load(GUARD_PROGRAM, &code);

	return program < 0 ? cannot_load("guard's", err) : program;
}

bool program_is_named(int program, const char *name)
{
	struct bpf_prog_info info = { 0 };

	return describe(program, &info) == 0 && text_equal(info.name, name);
}

bool program_covers(int program, const struct device_list *devices, struct device *missing)
{
	uint32_t id = 0;
	struct bpf_prog_info info = { .nr_map_ids = 1, .map_ids = (uintptr_t)&id };
	AUTO_CLOSE int map = describe(program, &info) < 0 ? -1 : bpf_open(BPF_MAP_GET_FD_BY_ID, id);

	for (size_t i = 0; i < devices->count; i++) {
		struct key key = key_of(&devices->items[i], 0);

		if (map < 0 || use_entry(BPF_MAP_LOOKUP_ELEM, map, key, 0) < 0) {
			*missing = devices->items[i];
			return false;
		}
	}
	return true;
}
