/* SPDX-License-Identifier: Apache-2.0 */
/* bpf(2). It is called directly, since libbpf's functions for it changed between 0.5 and 1.0. */
#pragma once

#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Declares the argument of a call. The kernel wants zero in every byte that the call does not use.
 */
#define BPF_ARGUMENT(name)                                                                         \
	union bpf_attr name;                                                                       \
	memset(&(name), 0, sizeof(name))

static inline int bpf_call(enum bpf_cmd command, union bpf_attr *argument)
{
	return (int)syscall(SYS_bpf, command, argument, sizeof(*argument));
}

/* `command` is BPF_PROG_GET_FD_BY_ID or BPF_MAP_GET_FD_BY_ID. */
static inline int bpf_open(enum bpf_cmd command, uint32_t id)
{
	BPF_ARGUMENT(argument);

	argument.start_id = id;
	return bpf_call(command, &argument);
}
