/* SPDX-License-Identifier: Apache-2.0 */
/* The input is keys and values, a line each. */
#include "order/order.h"
#include "support/fuzz.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct fpgalease_request *request = fpgalease_request_new();
	CLEANUP(order_done) struct order order = { 0 };
	struct error err;

	for (char *rest = text; rest;) {
		const char *key = strsep(&rest, "\n"), *value = strsep(&rest, "\n");

		if (value)
			fpgalease_request_add(request, key, value);
	}
	if (request_check(request, "fuzz",
			  "container request* board* ip image reprogram user "
			  "attempt wait pid cgroup fence",
			  &err) == 0 &&
	    order_parse(request, &order, &err) == 0) {
		assert(!order.container || text_is_id(order.container));
		EACH (ask, order.asks)
			assert(text_is_id(ask->type) && (!*ask->ip || *wanted_image(ask->ip).ip));
	}
	fpgalease_request_free(request);
	return 0;
}
