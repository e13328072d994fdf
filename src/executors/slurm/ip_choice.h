/* SPDX-License-Identifier: Apache-2.0 */
/* The value of --fpga-ip: one IP for every board, or TYPE:IP for each type, joined by commas. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#define IP_CHOICE_SIZE 4096 /* with its NUL */

int ip_choice_check(const char *choice, struct error *err);
/* Finds a type's IP in a checked choice; "" if it has none. */
void ip_choice_find(const char *choice, const char *type, char ret[ID_SIZE]);
/* The number of types that a checked choice names. */
size_t ip_choice_count_types(const char *choice);
