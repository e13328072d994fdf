/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/cgroup/filter.h"

#include "util/text.h"

#include <bpf/bpf.h>
#include <fcntl.h>

int filter_attach(const char *cgroup, uint32_t flags, unsigned int major, unsigned int minor)
{
	const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 1 },
		{ BPF_LDX | BPF_MEM | BPF_W, 2, 1, offsetof(struct bpf_cgroup_dev_ctx, major), 0 },
		{ BPF_JMP | BPF_JNE | BPF_K, 2, 0, 3, (int)major },
		{ BPF_LDX | BPF_MEM | BPF_W, 2, 1, offsetof(struct bpf_cgroup_dev_ctx, minor), 0 },
		{ BPF_JMP | BPF_JNE | BPF_K, 2, 0, 1, (int)minor },
		{ BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	AUTO_CLOSE int dir = open(cgroup, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_CGROUP_DEVICE, "executor", "", code,
					       COUNT_OF(code), NULL);

	return dir < 0 || program < 0 || bpf_prog_attach(program, dir, BPF_CGROUP_DEVICE, flags) < 0
		       ? -1
		       : 0;
}

static int visit_programs(const char *cgroup, const char *prefix, bool detach)
{
	AUTO_CLOSE int dir = open(cgroup, O_RDONLY | O_CLOEXEC);
	uint32_t ids[64], count = COUNT_OF(ids), flags;
	int found = 0;

	if (dir < 0 || bpf_prog_query(dir, BPF_CGROUP_DEVICE, 0, &flags, ids, &count) < 0)
		return -1;
	for (uint32_t i = 0; i < count; i++) {
		AUTO_CLOSE int program = bpf_prog_get_fd_by_id(ids[i]);
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (program < 0 || bpf_obj_get_info_by_fd(program, &info, &size) < 0)
			return -1;
		if (!text_starts_with(info.name, prefix))
			continue;
		if (detach && bpf_prog_detach2(program, dir, BPF_CGROUP_DEVICE) < 0)
			return -1;
		found++;
	}
	return found;
}

int filter_count(const char *cgroup, const char *prefix)
{
	return visit_programs(cgroup, prefix, false);
}

int filter_detach(const char *cgroup, const char *prefix)
{
	return visit_programs(cgroup, prefix, true);
}
