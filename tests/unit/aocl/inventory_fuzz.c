/* SPDX-License-Identifier: Apache-2.0 */
/* The input is the list of boards that was kept, and then what `aocl diagnose` says of them. */
#include "aocl/inventory.h"
#include "common/words.h"
#include "support/fuzz_files.h"
#include "unit/plugins/fake_host.h"

#include <assert.h>
#include <string.h>

static const char *said;

static int diagnose(IGNORED struct fake_host *fake, IGNORED const char *const argv[],
		    IGNORED const char *const env[], const char **output,
		    IGNORED const char **errors)
{
	*output = said;
	return 0;
}

/* Names and addresses go into paths and ids. An alias decides which board is programmed. */
static void check(const struct board_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct listed_board *board = &list->boards[i];

		assert(*board->name && *board->name != '.' && !strpbrk(board->name, "/ "));
		assert(*board->address != '.' && !strpbrk(board->address, "/ "));
		for (const struct listed_board *other = list->boards; other < board; other++) {
			assert(strcmp(other->name, board->name) != 0);
			assert(board->alias == NO_ALIAS || other->alias != board->alias);
			assert(!*board->address || strcmp(other->address, board->address) != 0);
		}
	}
}

static bool same(const struct listed_board *a, const struct listed_board *b)
{
	return a->alias == b->alias && strcmp(a->name, b->name) == 0 &&
	       strcmp(a->address, b->address) == 0 && strcmp(a->model, b->model) == 0 &&
	       strcmp(a->package, b->package) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct sdk sdk = { .tool = "aocl" };
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	SCOPED_MEMORY char *text = strndup((const char *)data, size);
	SCOPED_MEMORY struct inventory *kept = NULL, *again = NULL;
	struct roots roots = { fuzz_directory(), fuzz_directory() };

	if (!said) {
		fuzz_write("aclx0", "", 0);
		fuzz_write("aclx1", "", 0);
	}
	said = text;
	fake->tool = diagnose;
	fake->host.state_dir = fuzz_directory();
	fuzz_write("boards", data, size);
	if (inventory_read(&fake->host, &kept))
		abort();
	check(&kept->list);
	if (inventory_refresh(&fake->host, &sdk, &roots, kept) ||
	    inventory_read(&fake->host, &again))
		abort();
	check(&kept->list);
	assert(kept->fingerprint == again->fingerprint && kept->list.count == again->list.count);
	for (size_t i = 0; i < kept->list.count; i++)
		assert(same(&kept->list.boards[i], &again->list.boards[i]));
	return 0;
}
