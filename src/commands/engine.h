/* SPDX-License-Identifier: Apache-2.0 */
/* For the programs that contain the engine: fpgalease, fpgalease-engine and fpgalease-helper. */
#pragma once

#include "fpgalease/fpgalease.h"

#include <stdbool.h>

/* Like fpgalease_new(), but the handle's operations run in this process where its rights allow. */
struct fpgalease *operation_new_handle(const char *config_path);
/* Whether this process can have that command carried out only by the privileged entry point. */
bool operation_needs_helper(const char *command);
