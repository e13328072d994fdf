/* SPDX-License-Identifier: Apache-2.0 */
/* What goes to standard error and the system log: messages, and a terminal's progress line. */
#pragma once

#include "util/base.h"

/* A fpgalease_log_fn. LOG_INFO and below go to the system log alone. */
void message_log(void *data, int priority, const char *message);
/* The same, but it also prints the messages of LOG_DEBUG. */
void message_log_verbosely(void *data, int priority, const char *message);
/* `about` names the command and container. Only the system log gets it, before the message. */
void message_failure(const char *about, const char *message);

/* A fpgalease_progress_fn. It draws only on a terminal. */
void progress_update(void *data, const char *name, const char *subject, uint64_t done,
		     uint64_t total);
/* Takes the line off the screen until the next update. */
void progress_hide(void);
/* Takes the line off the screen, and forgets the steps that never finished. */
void progress_end(void);
