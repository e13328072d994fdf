/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How a caller has another process carry out an operation:
 *
 *   fpgalease-engine [MODE] CONFIG COMMAND KEY=VALUE…         with the caller's own rights
 *   fpgalease-helper COMMAND KEY=VALUE…                       as root, for the group fpgalease
 *   fpgalease-helper exec KEY=VALUE… -- PROGRAM ARGUMENT…     in place of the caller
 *
 * The first two answer on their standard input, which is a packet socket, and give up once the
 * caller shuts that down or ends. A packet is one of the letters below, then text with spaces
 * between its fields. A program may keep its library loaded while the engine is upgraded, so a
 * packet's form never changes, and a reader passes over letters that it does not know.
 */
#pragma once

#include "client/handle.h"

/* The modes, in which the engine first detaches itself; see helper/detach.h. */
#define ENGINE_DETACHED "--detached"
#define ENGINE_BACKGROUND "--background" /* it has no socket, and answers nobody */

#define PACKET_SIZE 16384
#define PACKET_LOG 'L'        /* priority, message */
#define PACKET_PROGRESS 'P'   /* done, total, step, subject */
#define PACKET_RESULT 'R'     /* the next part of the JSON */
#define PACKET_OWN_NODE 'N'   /* as node_format() writes it */
#define PACKET_OTHER_NODE 'O' /* likewise */
#define PACKET_WHY 'W'        /* errno, reason, remedy; comes before the end of a failure */
#define PACKET_END 'E'        /* code, retry_after in milliseconds, message */

/*
 * For `exec`, each variable of the caller gets this before its name. The C library neither obeys
 * nor strips such variables, and the entry point hands them on only after giving up root.
 */
#define CARRIED_VARIABLE '@'

/* Start fpgalease-engine or fpgalease-helper, and relay its messages, progress and answer. */
engine_fn engine_spawn, engine_spawn_helper;
/*
 * The same with a detached engine, for root. A cancel ends only the wait for it, once its operation
 * has set `outlives_caller`.
 */
engine_fn engine_spawn_detached;
/*
 * For root. Has a detached engine run the operation as root's, and returns as soon as that process
 * is out of the caller's session and cgroup. It has none of the caller's descriptors or locks.
 */
int engine_start_in_background(const char *config_path, const char *command,
			       const struct fpgalease_request *request, struct error *err);
/* Reads the packets from the process `pid`, or with 0 from a detached engine. */
int engine_listen(struct fpgalease *handle, int socket, pid_t pid, struct answer *ret);
/*
 * Replaces this process with fpgalease-helper, and so returns only on failure. `program` is the
 * argv for the command `exec`, and otherwise NULL.
 */
int engine_become_helper(struct fpgalease *handle, const char *command,
			 const struct fpgalease_request *request, char *const program[]);
