/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "describe.h"
#include "support/unit.h"

#include <string.h>

#define PATH "/etc/site/node.ini"
/* The key that follows is on line 2, and on line 3. */
#define FPGA "[fpga]\n"
#define TYPE "[type.A]\nplugin = sim\n"

/* Of bytes that must parse. The caller frees it. */
char *describe_bytes(const char *bytes, size_t size);
/* The bytes must be refused with a message that starts with PATH:`start` and holds `part`. */
void assert_refused(const char *bytes, size_t size, const char *start, const char *part);

void add_encoding_tests(TCase *tests);
void add_error_tests(TCase *tests);
void add_load_tests(TCase *tests);
void add_value_tests(TCase *tests);
