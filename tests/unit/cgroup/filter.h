/* SPDX-License-Identifier: Apache-2.0 */
/* An executor's v2 device program. These return -1 with errno. */
#pragma once

#include <stdint.h>

/* Attaches with `flags` a program that denies one character device. */
int filter_attach(const char *cgroup, uint32_t flags, unsigned int major, unsigned int minor);
/* Counts the cgroup's own programs whose names start with the prefix. */
int filter_count(const char *cgroup, const char *prefix);
/* Detaches those programs, as a container runtime's update command does. */
int filter_detach(const char *cgroup, const char *prefix);
