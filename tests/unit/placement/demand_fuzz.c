/* SPDX-License-Identifier: Apache-2.0 */
#include "placement/forecast.h"
#include "support/fuzz.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct demand *demand = demand_decode(data, size);
	unsigned char bytes[DEMAND_MAX_ENCODED];
	struct forecast forecast;

	/* The same bytes, as requests, reach the states that the checksum keeps a fuzzer from. */
	for (size_t i = 0; i + 1 < size && i < 128; i += 2)
		demand_record(demand, data[i], data[i + 1]);
	forecast_make(demand, &forecast);
	for (size_t copy = 1; copy < 4; copy++) {
		double worth = forecast_worth(&forecast, size ? data[0] : 1, copy);

		if (!isfinite(worth) || worth < 0)
			abort();
	}
	demand_encode(demand, bytes);
	demand_free(demand);
	return 0;
}
