/* SPDX-License-Identifier: Apache-2.0 */
/* Carrying out one operation for the parent process. client/engine.h has the protocol. */
#pragma once

#include "client/handle.h"

/* Adds the KEY=VALUE words to the request, up to a "--" or the end. Returns where it stopped. */
char **serve_read_request(char **words, struct fpgalease_request *request);
/* Runs the operation, unless the handle has an error already, and sends the outcome. */
void serve(struct fpgalease *handle, const char *command, struct fpgalease_request *request);
