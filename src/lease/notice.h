/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "node/session.h"

/*
 * Writes a line to the terminals of the lease's processes, and to those of its user or owner unless
 * that is root. It never waits for a terminal, and a failure is not reported.
 */
void notice_tell_holder(const struct session *session, const struct lease *lease,
			const char *format, ...) PRINTF_LIKE(3, 4);
