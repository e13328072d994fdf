/* SPDX-License-Identifier: Apache-2.0 */
/* Whether there are boards for a request now, and if not, why. */
#include "admission/admission.h"
#include "board/cards.h"
#include "board/labels.h"
#include "lease/grant/placement.h"
#include "lease/holdings.h"
#include "node/boards.h"
#include "util/clock.h"

#include <strings.h>

bool placement_offers(const struct placing *placing, const struct board *board)
{
	const struct search *search = &placing->task->search;

	return board_is_free(board) && openers_check(&search->openers, board, NULL) == 0 &&
	       !text_list_has(&search->tried, board->hardware.id);
}

int64_t placement_rested_ms(const struct board *board)
{
	return board->contents.programmed_ms ? clock_boot_ms() - board->contents.programmed_ms
					     : INT64_MAX;
}

/* The boards of one holding's type that meet the lease's conditions. */
struct tally {
	const struct holding *holding;
	const struct type_config *type;
	const struct board *named; /* by its selector, or NULL */
	size_t wanted, present, missing, usable, quarantined, free;
	char kind[400]; /* for messages: "type ARTY with pmod=eth" */
};

static struct tally count_boards(const struct placing *placing, const struct holding *holding)
{
	const struct session *session = placing->task->session;
	const struct lease *lease = &placing->task->lease;
	struct tally tally = { holding, holding_type(session, holding),
			       session_board(session, holding->selector) };
	char conditions[300];

	where_format(lease->where, conditions, sizeof(conditions));
	TEXT_FORMAT(tally.kind, "type %s%s%s", tally.type->name, *conditions ? " with " : "",
		    conditions);
	EACH (other, lease->holdings)
		tally.wanted += !*other->board && text_equal(other->type, holding->type);
	EACH (board, session->boards) {
		if (strcasecmp(board->type, holding->type) != 0 ||
		    !lease_may_have(session, lease, board))
			continue;
		tally.present += board->hardware.offered && board->hardware.present;
		tally.missing += board->hardware.offered && !board->hardware.present;
		tally.usable += board_is_usable(board);
		tally.quarantined +=
			board->hardware.offered && board->hardware.present && board->quarantined;
		tally.free += placement_offers(placing, board);
	}
	return tally;
}

static int check_existence(const struct placing *placing, const struct tally *tally,
			   struct error *err)
{
	const struct board *named = tally->named;

	if (*tally->holding->selector &&
	    (!named || !named->hardware.offered || !named->hardware.present))
		return error_raise(err, REASON_MISSING, "check its seating, cable and driver",
				   "board %s is missing", tally->holding->selector);
	if (named && !lease_may_have(placing->task->session, &placing->task->lease, named))
		return error_raise(err, REASON_NO_BOARD, "leave out --board or --where",
				   "board %s is not one of %s", named->hardware.id, tally->kind);
	if (tally->wanted > tally->present && tally->missing)
		return error_raise(err, REASON_MISSING,
				   "see fpgalease status, and check seating, cable and driver",
				   "the request is for %zu of %s, and %zu of its %zu %s missing",
				   tally->wanted, tally->kind, tally->missing,
				   tally->present + tally->missing,
				   tally->missing == 1 ? "is" : "are");
	if (tally->wanted > tally->present)
		return error_raise(err, REASON_NO_BOARD,
				   tally->present ? "ask for fewer, or see fpgalease status"
						  : "see fpgalease status",
				   "the request is for %zu of %s, and this node has %zu",
				   tally->wanted, tally->kind, tally->present);
	return 0;
}

/* The obstacles that no release of other users' boards would remove. */
static int check_service(const struct placing *placing, const struct tally *tally,
			 struct error *err)
{
	const struct lease *lease = &placing->task->lease;
	const struct board *named = tally->named;

	if (lease->state == LEASE_WAITING &&
	    holding_check_quota(placing->task, tally->holding, &placing->ahead) < 0)
		return -1;
	if (named && !board_is_usable(named))
		return error_raise(err, named->quarantined ? REASON_QUARANTINED : REASON_DRAINED,
				   "an operator can resume it", "board %s is %s%s%s",
				   board_name_or_id(placing->task->session, named),
				   named->quarantined ? "quarantined" : "drained",
				   *named->reason ? ": " : "", named->reason);
	if (tally->wanted > tally->usable)
		return error_raise(
			err, tally->quarantined ? REASON_QUARANTINED : REASON_DRAINED,
			"see fpgalease status",
			"no free board: the request is for %zu of %s, and %zu of its %zu "
			"are drained or quarantined",
			tally->wanted, tally->kind, tally->present - tally->usable, tally->present);
	return 0;
}

static int check_rest(const struct task *task, const struct tally *tally, struct error *err)
{
	const struct board *named = tally->named;

	if (!named || !*tally->holding->wanted ||
	    holding_needs_no_load(task, named, tally->holding))
		return 0;
	return admission_check_interval(tally->type, named->hardware.id, placement_rested_ms(named),
					err);
}

static int check_room(const struct placing *placing, const struct tally *tally, struct error *err)
{
	const struct task *task = placing->task;
	const struct board *named = tally->named;
	const struct holding *unmet = placing->unmet;

	if (named && (!board_is_free(named) ||
		      (unmet && unmet == tally->holding && placement_offers(placing, named))))
		return error_raise(err, REASON_NO_FREE_BOARD, "try later, or use --wait",
				   "board %s is %s%s", board_name_or_id(task->session, named),
				   named->lease ? "held by the lease " : "waited for",
				   named->container);
	EACH (board, task->session->boards) {
		bool needed = named ? board == named
				    : tally->wanted > tally->free &&
					      strcasecmp(board->type, tally->type->name) == 0 &&
					      lease_may_have(task->session, &task->lease, board);

		if (needed && openers_check(&task->search.openers, board, err) < 0)
			return -1;
	}
	if (!unmet || !text_equal(unmet->type, tally->holding->type))
		return check_rest(task, tally, err);
	if (cards_size(task->session, &task->lease, unmet->type) > 1)
		return error_raise(err, REASON_NO_FREE_BOARD, "try later, or use --wait",
				   "too few cards of %s have all their regions free", tally->kind);
	return error_raise(err, REASON_NO_FREE_BOARD, "try later, or use --wait",
			   "no free board: the request is for %zu of %s, and %zu of "
			   "%zu are free%s",
			   tally->wanted, tally->kind, tally->free, tally->present,
			   tally->wanted <= tally->free ? ", with earlier requests waiting" : "");
}

typedef int check_fn(const struct placing *placing, const struct tally *tally, struct error *err);

/* Holdings in a row that take any board of one type need only one check. */
static int check_holdings(const struct placing *placing, check_fn *check)
{
	const struct holding *last = NULL;

	EACH (holding, placing->task->lease.holdings) {
		if (*holding->board || (last && !*last->selector && !*holding->selector &&
					text_equal(last->type, holding->type)))
			continue;

		struct tally tally = count_boards(placing, holding);

		if (check(placing, &tally, placing->task->session->err) < 0)
			return -1;
		last = holding;
	}
	return 0;
}

int placement_check(struct placing *placing)
{
	if (check_holdings(placing, check_existence) < 0)
		return -1;
	placing->parked = check_holdings(placing, check_service) < 0;
	return placing->parked || claims_settle(placing) < 0 ? -1
							     : check_holdings(placing, check_room);
}
