/* SPDX-License-Identifier: Apache-2.0 */
#include "node/history.h"

#include "util/clock.h"

/* For want of memory an entry is lost, rather than the lease that it describes. */
void history_note(struct session *session, const char *event, struct note note)
{
	struct event *added = APPEND(session->history.events, session->history.event_count);

	if (!added)
		return;
	added->at = clock_wall_ms();
	added->duration_ms = note.timed ? note.duration_ms : -1;
	TEXT_COPY(added->event, event);
	TEXT_COPY(added->container, note.lease ? note.lease->container : NULL);
	TEXT_COPY(added->user, note.lease ? note.lease->user : NULL);
	TEXT_COPY(added->board, note.board);
	TEXT_COPY(added->ip, note.ip);
	TEXT_COPY(added->detail, note.detail);
}

void history_count(struct session *session, const char *name, const char *type, const char *label,
		   double amount)
{
	struct counter *added =
		APPEND(session->history.counters.items, session->history.counters.count);

	if (!added)
		return;
	TEXT_COPY(added->name, name);
	TEXT_COPY(added->type, type);
	TEXT_COPY(added->label, label);
	added->value = amount;
}

void history_write(struct session *session)
{
	store_add_events(session->store, session->history.events, session->history.event_count,
			 session->config->history_size);
	EACH (counter, session->history.counters)
		store_add_to_counter(session->store, counter);
}

/* What happens to a board goes to the log too. */
void history_was_saved(struct session *session)
{
	for (size_t i = 0; i < session->history.event_count; i++) {
		const struct event *event = &session->history.events[i];
		bool grave = text_equal(event->event, "quarantined");

		if (*event->board)
			session_log(session, grave ? LOG_WARNING : LOG_INFO,
				    "board %s: %s%s%s%s%s%s%s", event->board, event->event,
				    *event->container ? ", container " : "", event->container,
				    *event->ip ? ", IP " : "", event->ip,
				    *event->detail ? ": " : "", event->detail);
	}
	session->history.event_count = session->history.counters.count = 0;
}
