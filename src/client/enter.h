/* SPDX-License-Identifier: Apache-2.0 */
/* The last steps of fpgalease_exec(), which the privileged entry point takes for a user. */
#pragma once

#include "client/handle.h"

/* Sets the variables of the lease that this process has entered. */
int enter_set_environment(struct fpgalease *handle);
/* Returns only on failure. */
void enter_execute(char *const argv[], struct error *err);
