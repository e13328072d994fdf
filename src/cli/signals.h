/* SPDX-License-Identifier: Apache-2.0 */
/* The command's signal handlers. A signal that was ignored at the start, as by nohup, stays so. */
#pragma once

#include "fpgalease/fpgalease.h"

#include <signal.h>

/* Makes failed writes errors, not deaths, in a way that no executed program inherits. */
void signals_set_up(void);
/* The signals that ask a program to end. */
void signals_that_end(sigset_t *set);
/* Has them cancel the handle's operation. */
void signals_cancel(struct fpgalease *handle);
/* Undoes that. */
void signals_restore(void);
/* The one that came last, or 0. */
int signals_caught(void);
