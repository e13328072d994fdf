/* SPDX-License-Identifier: Apache-2.0 */
/* http and https addresses, as far as deciding who gets a secret needs them. */
#pragma once

#include "util/base.h"

#define ORIGIN_SIZE 320

bool address_is_remote(const char *text);
bool address_is_secure(const char *address);
/* "scheme://host:port" in lower case. False if it is no plain address, as with "user@host". */
bool address_origin(const char *address, char origin[ORIGIN_SIZE]);
bool address_same_origin(const char *a, const char *b);
/* Whether `address` is `scope` or lies beneath it. */
bool address_covers(const char *scope, const char *address);
/* Appends "/" and an id. */
bool address_append(char *address, size_t size, const char *id);
