/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Unbinding a card's PCI driver and binding it again. What has to be restored is noted first, so
 * that a call killed half-way loses no card. Both return a plugin status.
 */
#pragma once

#include "dfl/card.h"

int rebind(const struct fpgalease_host *host, const struct card *card);
/* Completes rebinds that were cut off. Costs one directory listing if there are none. */
int rebind_finish_pending(const struct fpgalease_host *host, const struct roots *roots);
