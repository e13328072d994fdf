/* SPDX-License-Identifier: Apache-2.0 */
/* The input is a board's column of nodes. It is called damaged, or survives being saved again. */
#include "store/sql.h"
#include "support/fuzz_files.h"

#include <assert.h>
#include <string.h>

static struct store *store;

static void close_store(void)
{
	store_close(store);
}

static void check_nodes(const struct hardware *board)
{
	for (size_t i = 0; i < board->node_count; i++) {
		const struct node *node = &board->nodes[i];

		assert(node->device.kind == 'c' || node->device.kind == 'b');
		assert(node->device.major < 1 << 12 && node->device.minor < 1 << 20);
		assert((unsigned int)node->role <= FPGALEASE_NODE_SHARED);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(board_list_done) struct board_list first = { 0 }, second = { 0 };
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct error err;
	bool changed;

	if (!store &&
	    (store_open(fuzz_directory(), false, &store, &err) < 0 || atexit(close_store) != 0))
		abort();
	if (store_begin(store, STORE_WRITE, &changed, &err) < 0)
		abort();
	store_save_board(store, &(struct board){ .hardware.id = "A" });
	sql_run(store, "UPDATE boards SET nodes=?", "s", text);
	if (store_load_boards(store, &first, &err) < 0) {
		assert(strstr(err.message, "nodes are unreadable"));
	} else {
		assert(first.count == 1);
		check_nodes(&first.items->hardware);
		store_save_board(store, first.items);
		if (store_load_boards(store, &second, &err) < 0)
			abort();
		assert(hardware_same_nodes(&first.items->hardware, &second.items->hardware));
	}
	store_rollback(store);
	return 0;
}
