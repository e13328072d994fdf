/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "commands/doctor/doctor.h"

/* Warns where `allowed` fences fewer nodes than its writer is likely to have meant. */
void report_unfenced_nodes(struct doctor *doctor);
