/* SPDX-License-Identifier: Apache-2.0 */
#include "node/history.h"

#include "node/images.h"
#include "util/clock.h"

struct image_name history_image_of(const struct session *session, const struct holding *holding)
{
	const struct type_config *type = config_find_type(session->config, holding->type);
	const struct needed_image *found = images_find(session, type, holding->wanted);
	struct image_name name = { 0 };

	if (*holding->ip) {
		TEXT_COPY(name.ip, holding->ip);
		TEXT_COPY(name.sha256, holding->sha256);
	} else if (found && found->ready) {
		TEXT_COPY(name.ip, found->image.ip);
		TEXT_COPY(name.sha256, found->image.sha256);
	} else {
		TEXT_COPY(name.ip, wanted_image(holding->wanted).ip);
	}
	return name;
}

static void add_common_image(const struct session *session, const struct lease *lease,
			     struct event *event)
{
	EACH (holding, lease->holdings) {
		struct image_name name = history_image_of(session, holding);

		if (holding == lease->holdings.items) {
			TEXT_COPY(event->ip, name.ip);
			TEXT_COPY(event->sha256, name.sha256);
		}
		if (!text_equal(event->ip, name.ip))
			event->ip[0] = '\0';
		if (!*event->ip || !text_equal(event->sha256, name.sha256))
			event->sha256[0] = '\0';
	}
}

/* For want of memory an entry is lost, rather than the lease that it describes. */
void history_note(struct session *session, const char *event, struct note note)
{
	struct event *added = APPEND(session->history.events, session->history.event_count);

	if (!added)
		return;
	added->at = note.at ?: clock_wall_ms();
	added->duration_ms = note.timed ? note.duration_ms : -1;
	TEXT_COPY(added->event, event);
	TEXT_COPY(added->board, note.board);
	TEXT_COPY(added->ip, note.ip);
	TEXT_COPY(added->detail, note.detail);
	TEXT_COPY(added->sha256, note.sha256);
	TEXT_COPY(added->reason, note.reason);
	if (!note.lease)
		return;
	TEXT_COPY(added->container, note.lease->container);
	TEXT_COPY(added->user, note.lease->user);
	TEXT_COPY(added->tags, note.lease->tags);
	if (note.reason)
		added->exit = note.lease->exit;
	if (!note.board && !note.ip)
		add_common_image(session, note.lease, added);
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
				    *event->container ? ", lease " : "", event->container,
				    *event->ip ? ", IP " : "", event->ip,
				    *event->detail ? ": " : "", event->detail);
	}
	session->history.event_count = session->history.counters.count = 0;
}
