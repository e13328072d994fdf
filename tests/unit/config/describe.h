/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "config/config.h"

/* Every value of a configuration, one to a line, without line numbers. The caller frees it. */
char *describe(const struct config *config);
