/* SPDX-License-Identifier: Apache-2.0 */
/*
 * http and https addresses, as far as deciding who gets a secret needs them. A registry's
 * oci://HOST/NAME stands for https://HOST/v2/NAME, and oci+http:// for the same with http.
 */
#pragma once

#include "util/base.h"

#include <limits.h>

#define ORIGIN_SIZE 320
/* A parameter of ours that makes an address new to any cache on the way. */
#define ADDRESS_UNCACHED "fpgalease="

/* The http or https address that `text` is or stands for. False if there is none. */
bool address_of(const char *text, char address[PATH_MAX]);
bool address_is_remote(const char *text);
bool address_is_secure(const char *address);
/* "scheme://host:port" in lower case. False if it is no plain address, as with "user@host". */
bool address_origin(const char *address, char origin[ORIGIN_SIZE]);
bool address_same_origin(const char *a, const char *b);
/* Whether `address` is `scope` or lies beneath it. */
bool address_covers(const char *scope, const char *address);
/* The setting may leave out "http://". False if it is NULL. */
bool address_of_proxy(const char *setting, char address[PATH_MAX]);
/* Whether its host is this machine's loopback. */
bool address_is_loopback(const char *address);
/* Whether its query holds a signature. A store refuses an Authorization header beside that. */
bool address_is_presigned(const char *address);
/*
 * Tells one file from another without keeping its address, which may be a secret. What changes with
 * every request, such as the signature in a presigned address, is left out.
 */
uint64_t address_hash(const char *address);
/* Appends "/" and an id. */
bool address_append(char *address, size_t size, const char *id);
