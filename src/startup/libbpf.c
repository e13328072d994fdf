/* SPDX-License-Identifier: Apache-2.0 */
/* Loading the shared libbpf, with libelf and zlib, takes longer than making a fence with it. */
#include "cgroup/libraries.h"

#define CARRY(name) .name = bpf_##name,

const struct libbpf libbpf_carried = { LIBBPF_FUNCTIONS(CARRY) };
