/* SPDX-License-Identifier: Apache-2.0 */
/* Building and loading the BPF programs that are the fence and the guard on v2. */
#pragma once

#include "fence/guard.h"

/* The kernel stores each program's name, which is how we tell our programs from those of others. */
#define FENCE_PROGRAM "fpgalease_fence"
#define GUARD_PROGRAM "fpgalease_guard"

/* Each returns a descriptor for the caller to close. */
int program_load_fence(const struct device_list *closed, struct error *err);
/*
 * A guard `for_pods` allows mknod, because a runtime makes a board's node before its hook has made
 * the container a holder. It has no exception for root, as whom many pods run.
 */
int program_load_guard(const struct guard *guard, bool for_pods, struct error *err);

bool program_is_named(int program, const char *name);
/* Whether one of our programs has a rule for each device; if not, *missing is one without. */
bool program_covers(int program, const struct device_list *devices, struct device *missing);
