/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Copies on leased boards do not count here, as they do for the allocator, because the choice is
 * made again whenever a board changes hands.
 */
#include "placement/ahead.h"

#include "placement/forecast.h"

/* A second idle copy helps only a request that comes before the first could be replaced. */
#define FURTHER_COPY 0.07
/* The forecast is rough, so an image must be this many times likelier than the one it replaces. */
#define MARGIN 1.4
#define LEAST_GAIN 0.005

static double worth(const struct forecast *forecast, uint64_t image, size_t other_copies)
{
	double value = image ? forecast_worth(forecast, image, 1) : 0;

	while (other_copies--)
		value *= FURTHER_COPY;
	return value;
}

static size_t count_copies(const struct idle_board *boards, size_t count, uint64_t image)
{
	size_t copies = 0;

	for (size_t i = 0; i < count; i++)
		copies += boards[i].image == image;
	return copies;
}

bool ahead_choose(const struct demand *demand, const struct idle_board *boards, size_t board_count,
		  const uint64_t *images, size_t image_count, struct load_choice *ret)
{
	struct forecast forecast;
	double lost = 1, gained = 0;

	forecast_make(demand, &forecast);
	for (size_t i = 0; i < board_count; i++) {
		double value = worth(&forecast, boards[i].image,
				     count_copies(boards, board_count, boards[i].image) - 1);

		if (boards[i].may_load && value < lost) {
			lost = value;
			ret->board = i;
		}
	}
	for (size_t i = 0; i < image_count; i++) {
		double value =
			worth(&forecast, images[i], count_copies(boards, board_count, images[i]));

		if (value > gained) {
			gained = value;
			ret->image = i;
		}
	}
	return gained > lost * MARGIN + LEAST_GAIN;
}
