/* SPDX-License-Identifier: Apache-2.0 */
/* The boards on record, held against those that the plugins find now. */
#include "node/boards.h"
#include "commands/describe.h"
#include "commands/doctor/doctor.h"

#include <strings.h>
#include <sys/stat.h>

/* Some plugins find their boards through state_dir, which they do not get here. */
static bool node_is_there(const struct hardware *board)
{
	struct stat st;

	for (size_t i = 0; i < board->node_count; i++) {
		const struct node *node = &board->nodes[i];

		if (node->role != FPGALEASE_NODE_SHARED && stat(node->path, &st) == 0 &&
		    st.st_rdev == device_number(&node->device))
			return true;
	}
	return false;
}

static const struct hardware *find_present(const struct doctor *doctor, const char *id)
{
	const struct found_board *seen = discovery_find(doctor->session->discovery, id);

	return seen && seen->hardware.present ? &seen->hardware : NULL;
}

static void report_missing(struct doctor *doctor, enum level level, const char *id,
			   const struct type_config *type)
{
	doctor_say(doctor, level, "board %s of type %s is missing", id, type->name);
	doctor_advise(doctor, "check its power, cable and driver, then " RUN_BOOTSTRAP
			      "; if it is gone for good, list the others in `allowed`");
}

/* Returns whether it can be leased. */
static bool check_recorded(struct doctor *doctor, const struct board *board,
			   const struct type_config *type)
{
	const char *id = board->hardware.id;
	/* Plugins no longer look for a board that is pinned to an older file. */
	bool there =
		board->config_pinned || find_present(doctor, id) || node_is_there(&board->hardware);
	char reason[1024];

	describe_reason(doctor->session, board, reason, sizeof(reason));
	if (!there && !board->drained) {
		report_missing(doctor, LEVEL_ERROR, id, type);
	} else if (board->quarantined || board->drained) {
		doctor_say(doctor, board->drained ? LEVEL_WARNING : LEVEL_ERROR,
			   "board %s is %s: %s", id, board->quarantined ? "quarantined" : "drained",
			   reason);
		if (board->quarantined && board->quarantine_end == ENDS_WITH_TOOL)
			doctor_advise(
				doctor,
				"it serves again once the tool has ended, which may take a reboot");
		else
			doctor_advise(doctor, "when it is fit for use, run fpgalease resume %s",
				      id);
	} else if (board_keeps_failing(board)) {
		doctor_say(doctor, LEVEL_ERROR, "board %s keeps failing: %s", id, reason);
		doctor_advise(doctor,
			      "check the board and the images, then run fpgalease resume %s", id);
	}
	return there && board_is_usable(board);
}

static bool is_recorded(const struct doctor *doctor, const struct device *device)
{
	EACH (board, doctor->session->boards)
		if (hardware_has_device(&board->hardware, device))
			return true;
	return false;
}

static void check_in_step(struct doctor *doctor, const struct hardware *seen)
{
	const struct board *board = session_board(doctor->session, seen->id);

	for (size_t i = 0; i < seen->node_count; i++) {
		const struct device *device = &seen->nodes[i].device;

		if (seen->nodes[i].role == FPGALEASE_NODE_SHARED ||
		    (board && !board->config_pinned ? hardware_has_device(&board->hardware, device)
						    : is_recorded(doctor, device)))
			continue;
		/* The next request mends the record, but until then the fences are wrong. */
		doctor_say(doctor, doctor->leases.count ? LEVEL_ERROR : LEVEL_WARNING,
			   "board %s has the node %u:%u, which the store and the fences lack",
			   seen->id, device->major, device->minor);
		doctor_advise(doctor, RUN_BOOTSTRAP);
		return;
	}
	if (board && !board->hardware.present) {
		doctor_say(doctor, LEVEL_WARNING, "board %s is back, but on record as missing",
			   seen->id);
		doctor_advise(doctor, RUN_BOOTSTRAP);
	}
}

static void check_against_store(struct doctor *doctor, const struct type_config *type)
{
	size_t first = doctor->count, offered = 0, usable = 0;

	EACH (board, doctor->session->boards) {
		if (!board->hardware.offered || session_type_of(doctor->session, board) != type)
			continue;
		offered++;
		usable += check_recorded(doctor, board, type);
	}
	EACH (seen, *doctor->session->discovery)
		if (seen->type == type && seen->hardware.present)
			check_in_step(doctor, &seen->hardware);
	if (usable || type->count == 0) {
		doctor_say(doctor, LEVEL_OK, "type %s: %zu of %zu in service", type->name, usable,
			   offered);
	} else if (doctor->count == first) {
		doctor_say(doctor, LEVEL_ERROR, "type %s has no board", type->name);
		doctor_advise(doctor, "check the driver and `allowed`, then " RUN_BOOTSTRAP
				      "; or remove the type");
	}
}

/* Before a bootstrap, a plugin that finds nothing at all may only be waiting for one. */
static void check_unrecorded(struct doctor *doctor, const struct type_config *type)
{
	size_t present = 0, offered = 0;

	EACH (seen, *doctor->session->discovery) {
		present += seen->type == type && seen->hardware.present;
		offered += seen->type == type && seen->hardware.present && seen->hardware.offered;
	}
	EACH (seen, *doctor->session->discovery)
		if (seen->type == type && seen->hardware.offered && !seen->hardware.present)
			report_missing(doctor, present ? LEVEL_ERROR : LEVEL_WARNING,
				       seen->hardware.id, type);
	if (offered || type->count == 0) {
		doctor_say(doctor, LEVEL_OK, "type %s: %zu found", type->name, offered);
	} else {
		doctor_say(doctor, LEVEL_WARNING, "type %s has no board so far", type->name);
		doctor_advise(doctor, "%s" RUN_BOOTSTRAP ": some plugins find theirs only then",
			      doctor->config->enabled ? "" : "set enabled = true and ");
	}
}

/* As the plugins find it now, or else as it is on record. */
static const struct hardware *find_described(const struct doctor *doctor, const char *id)
{
	EACH (seen, *doctor->session->discovery)
		if (strcasecmp(seen->hardware.id, id) == 0)
			return &seen->hardware;
	EACH (board, doctor->session->boards)
		if (strcasecmp(board->hardware.id, id) == 0 && !board_is_former(board))
			return &board->hardware;
	return NULL;
}

static void check_section(struct doctor *doctor, const struct board_config *section)
{
	const struct hardware *board = find_described(doctor, section->id);
	struct error why;

	if (!board) {
		doctor_say(doctor, LEVEL_WARNING, "%s:%u: [board.%s] matches no board",
			   doctor->config->path, section->line, section->id);
		doctor_advise(
			doctor,
			"correct the id to one that fpgalease status shows, or plug the board in");
		return;
	}
	if (section->name && strcasecmp(section->name, section->id) != 0 &&
	    find_described(doctor, section->name)) {
		doctor_say(doctor, LEVEL_ERROR, "the name of board %s, %s, is another board's id",
			   board->id, section->name);
		doctor_advise(doctor, "give it another name");
	}
	if (section->console && board->present && access(section->console, F_OK) < 0) {
		doctor_say(doctor, LEVEL_WARNING, "the console of board %s, %s, is missing",
			   board->id, section->console);
		doctor_advise(doctor, "check its cable and the path, then " RUN_BOOTSTRAP);
	} else if (section->console && !*board->console && doctor->current) {
		doctor_say(doctor, LEVEL_ERROR,
			   "the console of board %s, %s, belongs to another board", board->id,
			   section->console);
		doctor_advise(doctor, "correct the path");
	}
	if (section->power_cycle.count &&
	    doctor_find_tool(section->power_cycle.items[0], &why) < 0) {
		error_prefix(&why, "power_cycle of board %s", board->id);
		doctor_relay(doctor, LEVEL_ERROR, &why, "install the tool, or correct its path");
	}
}

void check_boards(struct doctor *doctor)
{
	const struct discovery *discovery = doctor->session->discovery;

	for (size_t i = 0; discovery && i < doctor->config->type_count; i++) {
		if (vendor_failed(&discovery->calls[i]))
			continue;
		if (doctor->current)
			check_against_store(doctor, &doctor->config->types[i]);
		else
			check_unrecorded(doctor, &doctor->config->types[i]);
	}
	for (size_t i = 0; discovery && i < doctor->config->boards.count; i++)
		check_section(doctor, &doctor->config->boards.items[i]);
}
