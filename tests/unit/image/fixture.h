/* SPDX-License-Identifier: Apache-2.0 */
/* A repository and a state directory of a test's own. */
#pragma once

#include "image/image.h"
#include "support/unit.h"

/* The SHA-256 of "abc" and of "abd". */
#define ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
#define ABD "a52d159f262b2c6ddb724a61840befc36eb30c88877a4030b65cbe86298449c9"

extern struct config config;
extern struct image_query query; /* for GEMM on type MCP, whose images are .bin or .bit */
extern struct error err;

/* Each test then runs in a directory with repo/ in it. */
void add_fixture(TCase *tests);
void put(const char *path, const char *text);
/* The image of `ip`, pinned. */
struct image get(const char *ip);
void assert_holds(const char *path, const char *text);
void assert_get_fails(enum fpgalease_code code, const char *words);
size_t count_files(const char *directory);
