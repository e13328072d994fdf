/* SPDX-License-Identifier: Apache-2.0 */
/* What the plugins find right now, and bringing the store into line with it. */
#pragma once

#include "node/session.h"

struct sighting {
	struct hardware hardware;
	const struct type_config *type; /* that offers it, or else that found it */
};

struct survey {
	struct sighting *items;
	size_t count;
	int64_t began_us;
	struct vendor_call *calls;         /* one for each type */
	uint64_t shares[CONFIG_MAX_TYPES]; /* a bit for each type that has seen one of its cards */
};

/* Replaces session->survey. A type whose discovery fails is no failure here. */
int survey_take(struct session *session);
void survey_free(struct survey *survey);
/* Lets plugins open the boards of idle types. They keep what they learn for later surveys. */
int survey_explore(struct session *session);

/* Fails as that type's discovery did; with NULL, as any type's. */
int survey_check(struct session *session, const struct type_config *type);
/* By id, or else as hardware_answers_to() does. */
const struct sighting *survey_find(const struct survey *survey, const char *name);

/* Whether the store is new or was set back, the node has rebooted or the file has changed. */
bool reconcile_is_due(const struct session *session);
/*
 * In a write transaction: records the survey, unless a later one is on record. Where device numbers
 * have moved, or with `renew`, every live lease's fence is applied again.
 */
int reconcile(struct session *session, bool renew);
/* The same for a new survey, in a transaction of its own. */
int reconcile_afresh(struct session *session, bool renew);
