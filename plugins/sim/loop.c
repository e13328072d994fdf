/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Loop devices are shared by the whole machine, so ours must be told from everybody else's.
 *
 * Each is newly added, and bound to a memfd whose name holds a random token. Being bound keeps
 * `losetup -f` away from it. Sysfs shows the name without the device being opened, and unlike a
 * path it reads the same in every mount namespace. Number and token go on record before the device
 * is added, so that whoever comes after a crash can finish or undo the work.
 */
#include "loop.h"

#include "common/memo.h"
#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Far above the numbers that others are given, and valid whatever the driver's max_part. */
#define FIRST_NUMBER 1024
#define NUMBERS 3072
#define MEMORY_SIZE (64 * 1024)
#define NODE_MODE 0666 /* so that the fence alone decides who opens it */
#define RECORD_PREFIX "loop-"

struct claim {
	unsigned int number;
	uint64_t token;
	char boot_id[40];
};

enum standing {
	UNKNOWN,  /* errno says why */
	NOT_OURS, /* or not there */
	UNBOUND,
	READY,
};

static bool read_boot_id(char id[40])
{
	return sysfs_read("/proc/sys/kernel/random", "boot_id", id, 40) == 0;
}

static void record_name(char name[32], unsigned int slot)
{
	snprintf(name, 32, RECORD_PREFIX "%u", slot);
}

/* If the record is absent or damaged, the slot has no device and the number is 0. */
static bool claim_read(const struct fpgalease_host *host, unsigned int slot, struct claim *claim)
{
	char name[32], line[128], *rest;

	*claim = (struct claim){ 0 };
	record_name(name, slot);
	errno = ENOENT;
	if (!memo_read(host, name, line, sizeof(line)))
		return errno == ENOENT;
	unsigned long number = strtoul(line, &rest, 10);

	if (number >= FIRST_NUMBER && number < FIRST_NUMBER + NUMBERS) {
		claim->number = number;
		claim->token = strtoull(rest, &rest, 16);
		snprintf(claim->boot_id, sizeof(claim->boot_id), "%s", rest + strspn(rest, " "));
	}
	return true;
}

static bool claim_write(const struct fpgalease_host *host, unsigned int slot,
			const struct claim *claim)
{
	char name[32], line[128];

	record_name(name, slot);
	snprintf(line, sizeof(line), "%u %" PRIx64 " %s", claim->number, claim->token,
		 claim->boot_id);
	return memo_write(host, name, line) == FPGALEASE_PLUGIN_OK;
}

static bool find_node(unsigned int number, struct loop_node *node)
{
	STRING_FORMAT(node->path, "/dev/loop%u", number);
	STRING_FORMAT(node->sysfs, "/sys/block/loop%u", number);
	return node_read_numbers(node->sysfs, &node->major, &node->minor) == 0;
}

static void memory_name(char name[48], const struct claim *claim)
{
	snprintf(name, 48, "fpgalease-sim-%016" PRIx64, claim->token);
}

static enum standing standing_of(const struct claim *claim, struct loop_node *node)
{
	char backing[128], name[48], boot_id[40];

	if (!claim->number)
		return NOT_OURS;
	if (!find_node(claim->number, node))
		return errno == ENOENT && sysfs_has("/sys", "block") ? NOT_OURS : UNKNOWN;
	memory_name(name, claim);
	if (sysfs_read(node->sysfs, "loop/backing_file", backing, sizeof(backing)) == 0)
		return strstr(backing, name) ? READY : NOT_OURS;
	if (errno != ENOENT || !read_boot_id(boot_id))
		return UNKNOWN;
	return strcmp(boot_id, claim->boot_id) == 0 ? UNBOUND : NOT_OURS;
}

static bool node_is_there(const struct loop_node *node)
{
	struct stat st;

	return stat(node->path, &st) == 0 && S_ISBLK(st.st_mode) &&
	       st.st_rdev == makedev(node->major, node->minor);
}

/* Where /dev is not the kernel's own, as in a container, no node appears by itself. */
static bool make_node(const struct loop_node *node)
{
	return node_is_there(node) ||
	       (mknod(node->path, S_IFBLK | 0600, makedev(node->major, node->minor)) == 0 &&
		chmod(node->path, NODE_MODE) == 0);
}

static int open_lock(const struct fpgalease_host *host)
{
	char path[PATH_MAX];

	if (!STRING_FORMAT(path, "%s/loops.lock", host->state_dir))
		return -1;
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static bool take_lock(int lock)
{
	return lock >= 0 && TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) == 0;
}

static bool control(unsigned long request, unsigned int number)
{
	SCOPED_FD int fd = open("/dev/loop-control", O_RDWR | O_CLOEXEC);

	return fd >= 0 && ioctl(fd, request, (unsigned long)number) >= 0;
}

static bool add_device(const struct fpgalease_host *host, unsigned int slot, struct claim *claim,
		       struct loop_node *node)
{
	if (getrandom(&claim->token, sizeof(claim->token), 0) < 0 || !read_boot_id(claim->boot_id))
		return false;
	for (unsigned int i = 0; i < NUMBERS; i++) {
		claim->number = FIRST_NUMBER + (claim->token % NUMBERS + i) % NUMBERS;
		if (find_node(claim->number, node))
			continue;
		if (!claim_write(host, slot, claim))
			return false;
		if (control(LOOP_CTL_ADD, claim->number))
			return find_node(claim->number, node);
		if (errno != EEXIST)
			return false;
	}
	errno = ENOSPC;
	return false;
}

static bool bind_device(const struct claim *claim, const struct loop_node *node)
{
	char name[48];

	memory_name(name, claim);
	SCOPED_FD int memory = memfd_create(name, MFD_CLOEXEC);

	if (memory < 0 || ftruncate(memory, MEMORY_SIZE) < 0 || !make_node(node))
		return false;
	SCOPED_FD int device = open(node->path, O_RDWR | O_CLOEXEC);

	return device >= 0 && fchmod(device, NODE_MODE) == 0 &&
	       ioctl(device, LOOP_SET_FD, memory) == 0;
}

static bool make_ready(const struct fpgalease_host *host, unsigned int slot, struct loop_node *node)
{
	SCOPED_FD int lock = open_lock(host);
	struct claim claim;

	if (!take_lock(lock) || !claim_read(host, slot, &claim))
		return false;
	enum standing standing = standing_of(&claim, node);

	if (standing == READY) {
		/*
		 * The node may be impossible to make in a container's /dev. That is no failure,
		 * since the fence needs only its numbers.
		 */
		make_node(node);
		return true;
	}
	if (standing == UNKNOWN || (standing == NOT_OURS && !add_device(host, slot, &claim, node)))
		return false;
	return bind_device(&claim, node);
}

int loop_provide(const struct fpgalease_host *host, unsigned int slot, struct loop_node *ret)
{
	struct claim claim;

	if (claim_read(host, slot, &claim) && standing_of(&claim, ret) == READY &&
	    node_is_there(ret))
		return FPGALEASE_PLUGIN_OK;
	if (make_ready(host, slot, ret))
		return FPGALEASE_PLUGIN_OK;
	return failed(host,
		      "cannot make a loop device for board %s-%u: %m; check that root can use "
		      "/dev/loop-control and write to %s, or replace `boards` by `allowed`",
		      host->type, slot, host->state_dir);
}

static bool wipe(const struct fpgalease_host *host, unsigned int slot)
{
	static char zeroes[MEMORY_SIZE];
	struct loop_node node;
	struct claim claim;

	if (!claim_read(host, slot, &claim))
		return false;
	enum standing standing = standing_of(&claim, &node);

	if (standing != READY)
		return standing != UNKNOWN; /* its memory went with it */
	SCOPED_FD int device = make_node(&node) ? open(node.path, O_WRONLY | O_CLOEXEC) : -1;

	return device >= 0 && write(device, zeroes, sizeof(zeroes)) == sizeof(zeroes) &&
	       fsync(device) == 0;
}

int loop_wipe(const struct fpgalease_host *host, unsigned int slot)
{
	if (wipe(host, slot))
		return FPGALEASE_PLUGIN_OK;
	return failed(host,
		      "cannot wipe the loop device of board %s-%u: %m; run `fpgalease teardown` "
		      "to have it made anew",
		      host->type, slot);
}

/* The kernel unbinds at the last close. */
static bool unbind_device(const struct loop_node *node)
{
	SCOPED_FD int device = make_node(node) ? open(node->path, O_RDONLY | O_CLOEXEC) : -1;

	return device >= 0 && (ioctl(device, LOOP_CLR_FD, 0) == 0 || errno == ENXIO);
}

static bool remove_device(unsigned int number, const struct loop_node *node)
{
	/*
	 * Remove the node first: opening a node whose device is gone would create the device again.
	 */
	if (node_is_there(node) && unlink(node->path) < 0)
		return false;
	/* udev opens a device for a moment whenever it changes. */
	for (int tries = 0; !control(LOOP_CTL_REMOVE, number) && errno != ENODEV; tries++) {
		if (errno != EBUSY || tries == 200)
			return false;
		usleep(10000);
	}
	return true;
}

static bool remove_slot(const struct fpgalease_host *host, unsigned int slot)
{
	SCOPED_FD int lock = open_lock(host);
	struct loop_node node;
	struct claim claim;
	char name[32];

	if (!take_lock(lock) || !claim_read(host, slot, &claim))
		return false;
	enum standing standing = standing_of(&claim, &node);

	if (standing == UNKNOWN || (standing == READY && !unbind_device(&node)))
		return false;
	if (standing != NOT_OURS && !remove_device(claim.number, &node))
		return false;
	record_name(name, slot);
	return memo_remove(host, name) == FPGALEASE_PLUGIN_OK;
}

int loop_remove_from(const struct fpgalease_host *host, unsigned int first)
{
	SCOPED(listing_done) struct listing records = { 0 };
	int status = FPGALEASE_PLUGIN_OK;

	if (listing_read(&records, host->state_dir, RECORD_PREFIX "*") < 0)
		return failed(host, "cannot read %s: %m; check state_dir", host->state_dir);
	for (size_t i = 0; i < records.count; i++) {
		unsigned int slot =
			strtoul(path_name(records.paths[i]) + strlen(RECORD_PREFIX), NULL, 10);

		if (slot >= first && !remove_slot(host, slot))
			status = failed(host,
					"cannot remove the loop device of board %s-%u: %m; end "
					"what has it open and run `fpgalease teardown`",
					host->type, slot);
	}
	return status;
}
