/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/diagnose.h"
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct board_list list;
	SCOPED_MEMORY char *text = strndup((const char *)data, size);
	char degrees[16];

	diagnose_parse(text, &list);
	diagnose_temperature(text, degrees, sizeof(degrees));

	/* A name goes into a path, and every field into a line of tab-separated fields. */
	for (size_t i = 0; i < list.count; i++) {
		const struct listed_board *board = &list.boards[i];

		if (board->alias < 0 || !*board->name || *board->name == '.' ||
		    strpbrk(board->name, "/\t\n") || strpbrk(board->model, "\t\n") ||
		    strpbrk(board->package, "\t\n"))
			abort();
	}
	return 0;
}
