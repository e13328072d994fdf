/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A tenant's view of /dev: a private mount namespace without the other boards' nodes, for vendor
 * runtimes that open "device 0". It is a convenience; the fence is what keeps tenants apart.
 */
#pragma once

#include "util/account.h"
#include "util/device.h"

struct view {
	const struct node *own; /* the holder may open these */
	size_t own_count;
	const struct node *others; /* every other managed node */
	size_t other_count;
	const struct account *owner; /* who must be able to open its own nodes; NULL for root */
};

/*
 * Hides the others' nodes that lie in a directory beneath /dev, such as /dev/dri; other devices
 * there stay. Nodes in /dev itself stay too, and give EPERM. Nothing changes outside the calling
 * process, and where there is nothing to do it makes no namespace.
 */
int view_enter(const struct view *view, struct error *err);

/*
 * For a call made from inside a view, which its other processes share: lends the owner its own
 * nodes again, since a node that has gone and come back is a new one. Outside a view it does
 * nothing. Only for a process with one thread.
 */
int view_renew(const struct view *view, struct error *err);

/* For a vendor call made from inside a view: gets the real nodes back, in a new namespace. */
int view_leave(struct error *err);
