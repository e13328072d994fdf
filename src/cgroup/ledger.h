/* SPDX-License-Identifier: Apache-2.0 */
/* The name by which guard.c includes denials.h. Delete this file once guard.c uses that one. */
#pragma once

#include "cgroup/denials.h"

#define ledger_read denials_read
