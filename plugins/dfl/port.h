/* SPDX-License-Identifier: Apache-2.0 */
/* What is done to a card's ports. Functions that take the host return a plugin status. */
#pragma once

#include "common/bytes.h"
#include "dfl/card.h"

/*
 * Frees a port that a failed load has left in reset, if there is one. Device numbers can move, so
 * the card is then read again.
 */
int ports_recover(const struct fpgalease_host *host, struct card *card);
/* The same, and fails if any process has one of the board's ports or accelerator functions open. */
int ports_make_ready(const struct fpgalease_host *host, struct card *card);

/* Partial reconfiguration of every slot of the board. */
int ports_load(const struct fpgalease_host *host, const struct card *card, struct bytes bitstream);
