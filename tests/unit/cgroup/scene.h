/* SPDX-License-Identifier: Apache-2.0 */
/* Real cgroups and processes for a test, all beneath one cgroup that goes when the test ends. */
#pragma once

#include "fence/fence.h"
#include "support/unit.h"

#include <string.h>

#define CHAR(major, minor) ((struct device){ 'c', major, minor })
#define BLOCK(major, minor) ((struct device){ 'b', major, minor })
#define LIST(...)                                                                                  \
	((struct device_list){ (struct device[]){ __VA_ARGS__ },                                   \
			       sizeof((struct device[]){ __VA_ARGS__ }) / sizeof(struct device) })

/* No driver has these majors, so an open that the cgroup lets through gives ENXIO. */
#define BOARD_A CHAR(120, 0)
#define BOARD_B CHAR(120, 1)
#define BOARD_C BLOCK(121, 5)
#define NEIGHBOUR CHAR(120, 7)
#define GPU CHAR(125, 3)

extern struct error err;
extern struct hierarchy hierarchy;

#define assert_ok(call) ck_assert_msg((call) == 0, "%s: %s", #call, err.message)
#define assert_fails(call, wanted_code, words)                                                     \
	ck_assert_msg((call) == -1 && err.code == (wanted_code) && strstr(err.message, words),     \
		      "%s: %s", #call, err.message)
#define assert_access(cgroup, device, letters) ck_assert_str_eq(try_device(cgroup, device), letters)

bool view_is_v1(void);
/* Gives each test of the case a scene. It must run in tests/sandbox. */
void scene_use(TCase *tests);
/* The path of the cgroup of that name in the scene; make() also makes it. */
const char *path_of(const char *name);
const char *make(const char *name);
void put(const char *cgroup, const char *file, const char *text);

/* Denies the device as an executor would, on either cgroup version. */
void executor_denies(const char *cgroup, struct device device);
/* On v1, denies everything and then allows each of the comma-separated rules. */
void executor_allows_only(const char *cgroup, const char *rules);

/* Which of "rwm" a process in the cgroup really can do. */
const char *try_device(const char *cgroup, struct device device);
const char *try_device_as(uid_t user, const char *cgroup, struct device device);

/* A process that waits in the cgroup. */
pid_t start_sleeper(const char *cgroup);

/* A process that keeps opening two devices, to catch an instant when either has changed. */
pid_t start_watcher(const char *cgroup, struct device open, struct device closed);
void assert_watcher_saw_no_gap(pid_t watcher);
