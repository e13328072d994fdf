/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The value of --fpga-ip: one IP for every board, or TYPE:IP for each type, joined by commas. An IP
 * may be pinned to a digest, as ID@sha256:HEX.
 */
#pragma once

#include "util/error.h"
#include "util/text.h"

#define IP_CHOICE_SIZE 4096 /* with its NUL */
#define IP_PIN "@sha256:"
#define IP_SIZE (ID_SIZE + sizeof(IP_PIN) + 64)

int ip_choice_check(const char *choice, struct error *err);
/* Finds a type's IP in a checked choice; "" if it has none. */
void ip_choice_find(const char *choice, const char *type, char ret[IP_SIZE]);
/* The number of types that a checked choice names. */
size_t ip_choice_count_types(const char *choice);
/* Whether an IP of a checked choice has this id and, if it is pinned, this digest. */
bool ip_is_image(const char *ip, const char *id, const char *sha256);
