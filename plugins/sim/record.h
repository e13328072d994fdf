/* SPDX-License-Identifier: Apache-2.0 */
/* One-line files, in which the simulator keeps what hardware would. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Both return false with errno set. */
bool record_read(const char *directory, const char *name, char *line, size_t size);
/* Readers see the old line or the new, even after a crash. One writer to a name at a time. */
bool record_write(const char *directory, const char *name, const char *line);
