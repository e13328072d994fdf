/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How a caller that is not root uses the privileged entry point:
 *
 *   fpgalease-helper COMMAND KEY=VALUE…
 *   fpgalease-helper exec KEY=VALUE… -- PROGRAM ARGUMENT…
 *
 * The first form answers on its standard input, a packet socket, and gives up once that is shut.
 * A packet is one of these letters, then text.
 */
#pragma once

#include "client/handle.h"
#include "client/request.h"

#define PACKET_SIZE 16384
#define PACKET_LOG 'L'      /* priority, space, message */
#define PACKET_PROGRESS 'P' /* done, total, step and subject, with spaces between */
#define PACKET_RESULT 'R'   /* the next part of the JSON */
#define PACKET_END 'E'      /* code, retry_after in milliseconds and message, with spaces between */

/*
 * For `exec`, each variable of the caller gets this before its name. The C library neither obeys
 * nor strips such variables, and the entry point hands them on only after giving up root.
 */
#define CARRIED_VARIABLE '@'

/* Fails, saying what it takes, unless this caller and its file can use the entry point. */
int proxy_check(struct fpgalease *handle, const char *command);
int proxy_call(struct fpgalease *handle, const char *command,
	       const struct fpgalease_request *request, json_object **ret);
/* The part of a call that reads the packets. The caller releases *ret, also after a failure. */
int proxy_listen(struct fpgalease *handle, int socket, json_object **ret);
/* Returns only on failure, with errno, and with a message under the code FPGALEASE_OK. */
void program_execute(char *const argv[], struct error *err);
/* Returns only on failure. */
int proxy_exec(struct fpgalease *handle, const struct fpgalease_request *request,
	       char *const argv[]);
