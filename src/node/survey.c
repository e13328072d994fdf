/* SPDX-License-Identifier: Apache-2.0 */
#include "node/survey.h"

#include "util/clock.h"

#include <string.h>

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	EACH (sighting, *survey)
		hardware_done(&sighting->hardware);
	free(survey->items);
	free(survey->calls);
	free(survey);
}

/* Among the first `count`: those of earlier types. */
static struct sighting *find_same(struct survey *survey, size_t count, const struct hardware *board)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(survey->items[i].hardware.id, board->id) == 0)
			return &survey->items[i];
	for (size_t i = 0; i < count; i++)
		if (hardware_overlaps(&survey->items[i].hardware, board))
			return &survey->items[i];
	return NULL;
}

/* One card that several types see is one board, of the first that offers it. */
static int add_type(struct survey *survey, struct vendor_call *call, struct error *err)
{
	size_t earlier = survey->count;
	int offered = 0;

	EACH (board, call->found) {
		struct sighting *same = find_same(survey, earlier, board);

		if (same) {
			size_t own = call - survey->calls, other = same->type - survey->calls->type;

			survey->shares[own] |= 1ull << other;
			survey->shares[other] |= 1ull << own;
		}
		if ((same && same->hardware.offered) || offered == call->type->count)
			board->offered = false;
		offered += board->offered;
		if (!same && survey->count == CONFIG_MAX_BOARDS)
			return error_set(err, FPGALEASE_CONFIG,
					 "this node has more than %d boards; narrow `allowed`",
					 CONFIG_MAX_BOARDS);
		if (same && !board->offered) {
			if (!hardware_absorb(&same->hardware, board))
				return error_oom(err);
			continue;
		}
		if (!same)
			same = APPEND(survey->items, survey->count);
		if (!same || !hardware_absorb(board, &same->hardware))
			return error_oom(err);
		hardware_done(&same->hardware);
		*same = (struct sighting){ *board, call->type };
		board->nodes = NULL;
	}
	return 0;
}

int survey_take(struct session *session)
{
	const struct config *config = session->config;
	struct survey *survey = calloc(1, sizeof(*survey));
	int result = 0;

	if (!survey || !(survey->calls = calloc(config->type_count + 1, sizeof(*survey->calls)))) {
		free(survey);
		return error_oom(session->err);
	}
	for (size_t i = 0; i < config->type_count; i++) {
		survey->calls[i].op = VENDOR_DISCOVER;
		survey->calls[i].type = &config->types[i];
	}
	survey->began_us = clock_boot_us();
	vendor_run(session->vendor, survey->calls, config->type_count);
	for (struct vendor_call *call = survey->calls; call->type; call++) {
		if (result == 0 && !vendor_failed(call))
			result = add_type(survey, call, session->err);
		if (vendor_failed(call) && call->error.code == FPGALEASE_CANCELLED)
			result = error_cancelled(session->err);
		vendor_call_done(call);
	}
	if (result < 0) {
		survey_free(survey);
		return -1;
	}
	survey_free(session->survey);
	session->survey = survey;
	return 0;
}

int survey_check(struct session *session, const struct type_config *type)
{
	for (const struct vendor_call *call = session->survey->calls; call->type; call++) {
		if ((!type || call->type == type) && vendor_failed(call)) {
			*session->err = call->error;
			return -1;
		}
	}
	return 0;
}

const struct sighting *survey_find(const struct survey *survey, const char *name)
{
	EACH (sighting, *survey)
		if (strcmp(sighting->hardware.id, name) == 0)
			return sighting;
	EACH (sighting, *survey)
		if (hardware_answers_to(&sighting->hardware, name))
			return sighting;
	return NULL;
}
