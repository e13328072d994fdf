/* SPDX-License-Identifier: Apache-2.0 */
/* libbpf and libcgroup, each loaded by the first call that needs it. */
#pragma once

#include "util/error.h"

#include <bpf/bpf.h>

#define LIBBPF_FUNCTIONS(each)                                                                     \
	each(map_create) each(map_update_elem) each(map_lookup_elem) each(map_get_fd_by_id)        \
		each(prog_load) each(prog_attach_opts) each(prog_detach2) each(prog_query)         \
			each(prog_get_fd_by_id) each(obj_get_info_by_fd)

/* Like their originals, these return a negative number with errno set. */
struct libbpf {
#define LIBBPF_MEMBER(name) __typeof__(bpf_##name) *(name);
	LIBBPF_FUNCTIONS(LIBBPF_MEMBER)
};

/* Valid once libbpf_load() has succeeded. */
extern struct libbpf libbpf;
int libbpf_load(struct error *err);

/* Makes a v1 devices cgroup and those above it. False if libcgroup could not. */
bool libcgroup_create(const char *path);
