/* SPDX-License-Identifier: Apache-2.0 */
/* Whatever is left of a lease's second record, what is read from it can be written and read again.
 */
#include "store/holders.h"
#include "support/fuzz.h"
#include "util/file.h"

#include <fcntl.h>

static char state_dir[] = "/tmp/fuzz-holder-XXXXXX";
static const struct node_record node = { "boot" };
static char holders[PATH_MAX], path[PATH_MAX];

static void clean_up(void)
{
	unlink(path);
	rmdir(holders);
	rmdir(state_dir);
}

static void store_record(const uint8_t *data, size_t size)
{
	if (!*path) {
		if (!mkdtemp(state_dir) || atexit(clean_up) != 0)
			abort();
		TEXT_FORMAT(holders, "%s/holders", state_dir);
		TEXT_FORMAT(path, "%s/1", holders);
		file_make_directories(holders, 0700);
	}

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0 || file_write_all(fd, data, size) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	CLEANUP(lease_done) struct lease again = { 0 };
	CLEANUP(board_list_done) struct board_list boards = { 0 };
	CLEANUP(board_list_done) struct board_list boards_again = { 0 };
	struct error err;

	store_record(data, size);
	if (holder_read(state_dir, &node, 1, &lease, &boards, &err) != 0)
		return 0;
	EACH (board, boards)
		board->lease = lease.token;
	if (holder_write(state_dir, &node, &lease, &boards, &err) < 0 ||
	    holder_read(state_dir, &node, 1, &again, &boards_again, &err) != 0 ||
	    !text_equal(lease.container, again.container) || lease.state != again.state ||
	    lease.cgroups.count != again.cgroups.count || boards.count != boards_again.count)
		abort();
	for (size_t i = 0; i < boards.count; i++)
		if (!hardware_same_nodes(&boards.items[i].hardware,
					 &boards_again.items[i].hardware))
			abort();
	return 0;
}
