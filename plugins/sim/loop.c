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

#include "record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Far above the numbers that others are given, and valid whatever the driver's max_part. */
#define FIRST_NUMBER 1024
#define NUMBERS 3072
#define MEMORY_SIZE (64 * 1024)
#define RECORD_PREFIX "loop-"

struct claim {
	unsigned int number;
	uint64_t token;
	char boot_id[40];
};

enum standing {
	NOT_OURS, /* or not there */
	UNBOUND,
	READY,
};

static bool read_boot_id(char id[40])
{
	return record_read("/proc/sys/kernel/random", "boot_id", id, 40);
}

static void record_name(char name[32], unsigned int slot)
{
	snprintf(name, 32, RECORD_PREFIX "%u", slot);
}

/* A record that is absent or damaged claims nothing: the number is then 0. */
static bool claim_read(const struct fpgalease_host *host, unsigned int slot, struct claim *claim)
{
	char name[32], line[128], *rest;

	*claim = (struct claim){ 0 };
	record_name(name, slot);
	if (!record_read(host->state_dir, name, line, sizeof(line)))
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
	return record_write(host->state_dir, name, line);
}

static bool read_attribute(unsigned int number, const char *name, char *value, size_t size)
{
	char directory[32];

	snprintf(directory, sizeof(directory), "/sys/block/loop%u", number);
	return record_read(directory, name, value, size);
}

static bool find_node(unsigned int number, struct loop_node *node)
{
	char text[32], *rest;

	if (!read_attribute(number, "dev", text, sizeof(text)))
		return false;
	node->major = strtoul(text, &rest, 10);
	node->minor = strtoul(rest + (*rest == ':'), NULL, 10);
	snprintf(node->path, sizeof(node->path), "/dev/loop%u", number);
	return true;
}

static void memory_name(char name[48], const struct claim *claim)
{
	snprintf(name, 48, "fpgalease-sim-%016" PRIx64, claim->token);
}

static enum standing standing_of(const struct claim *claim, struct loop_node *node)
{
	char backing[128], name[48], boot_id[40];

	if (!claim->number || !find_node(claim->number, node))
		return NOT_OURS;
	memory_name(name, claim);
	if (read_attribute(claim->number, "loop/backing_file", backing, sizeof(backing)))
		return strstr(backing, name) ? READY : NOT_OURS;
	return read_boot_id(boot_id) && strcmp(boot_id, claim->boot_id) == 0 ? UNBOUND : NOT_OURS;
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
	       mknod(node->path, S_IFBLK | 0600, makedev(node->major, node->minor)) == 0;
}

static void close_quietly(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}
#define SCOPED_FD __attribute__((cleanup(close_quietly))) int

static int lock_records(const struct fpgalease_host *host)
{
	int fd = open(host->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && flock(fd, LOCK_EX) < 0) {
		if (errno != EINTR) {
			close_quietly(&fd);
			return -1;
		}
	}
	return fd;
}

static bool control(unsigned long request, unsigned int number)
{
	SCOPED_FD fd = open("/dev/loop-control", O_RDWR | O_CLOEXEC);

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
	SCOPED_FD memory = memfd_create(name, MFD_CLOEXEC);

	if (memory < 0 || ftruncate(memory, MEMORY_SIZE) < 0 || !make_node(node))
		return false;
	SCOPED_FD device = open(node->path, O_RDWR | O_CLOEXEC);

	/* Like a render node, it is open to every user, so that the fence alone decides. */
	return device >= 0 && fchmod(device, 0666) == 0 && ioctl(device, LOOP_SET_FD, memory) == 0;
}

static bool make_ready(const struct fpgalease_host *host, unsigned int slot, struct loop_node *node)
{
	SCOPED_FD lock = lock_records(host);
	struct claim claim;

	if (lock < 0 || !claim_read(host, slot, &claim))
		return false;
	enum standing standing = standing_of(&claim, node);

	if (standing == READY)
		return make_node(node);
	if (standing == NOT_OURS && !add_device(host, slot, &claim, node))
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
	return host->fail(host, FPGALEASE_PLUGIN_FAILED,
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
	if (standing_of(&claim, &node) != READY)
		return true; /* its memory went with it */
	SCOPED_FD device = make_node(&node) ? open(node.path, O_WRONLY | O_CLOEXEC) : -1;

	return device >= 0 && write(device, zeroes, sizeof(zeroes)) == sizeof(zeroes) &&
	       fsync(device) == 0;
}

int loop_wipe(const struct fpgalease_host *host, unsigned int slot)
{
	if (wipe(host, slot))
		return FPGALEASE_PLUGIN_OK;
	return host->fail(
		host, FPGALEASE_PLUGIN_FAILED,
		"cannot wipe the loop device of board %s-%u: %m; run `fpgalease teardown` "
		"to have it made anew",
		host->type, slot);
}

/* The kernel unbinds at the last close. */
static bool unbind_device(const struct loop_node *node)
{
	SCOPED_FD device = make_node(node) ? open(node->path, O_RDONLY | O_CLOEXEC) : -1;

	return device >= 0 && (ioctl(device, LOOP_CLR_FD, 0) == 0 || errno == ENXIO);
}

static bool remove_device(unsigned int number, const struct loop_node *node)
{
	/* udev opens a device for a moment whenever it changes. */
	for (int tries = 0; !control(LOOP_CTL_REMOVE, number) && errno != ENODEV; tries++) {
		if (errno != EBUSY || tries == 200)
			return false;
		usleep(10000);
	}
	return !node_is_there(node) || unlink(node->path) == 0;
}

static bool remove_slot(const struct fpgalease_host *host, int directory, unsigned int slot)
{
	struct loop_node node;
	struct claim claim;
	char name[32];

	if (!claim_read(host, slot, &claim))
		return false;
	enum standing standing = standing_of(&claim, &node);

	if (standing == READY && !unbind_device(&node))
		return false;
	if (standing != NOT_OURS && !remove_device(claim.number, &node))
		return false;
	record_name(name, slot);
	return unlinkat(directory, name, 0) == 0 || errno == ENOENT;
}

int loop_remove_from(const struct fpgalease_host *host, unsigned int first)
{
	SCOPED_FD lock = lock_records(host);
	DIR *records = lock < 0 ? NULL : opendir(host->state_dir);
	int status = FPGALEASE_PLUGIN_OK;

	if (!records && errno == ENOENT)
		return status;
	if (!records)
		return host->fail(host, FPGALEASE_PLUGIN_FAILED,
				  "cannot read %s: %m; check state_dir", host->state_dir);
	for (struct dirent *entry; (entry = readdir(records));) {
		if (strncmp(entry->d_name, RECORD_PREFIX, strlen(RECORD_PREFIX)) != 0)
			continue;
		unsigned int slot = strtoul(entry->d_name + strlen(RECORD_PREFIX), NULL, 10);

		if (slot >= first && !remove_slot(host, lock, slot))
			status = host->fail(host, FPGALEASE_PLUGIN_FAILED,
					    "cannot remove the loop device of board %s-%u: %m; end "
					    "what has it open and run `fpgalease teardown`",
					    host->type, slot);
	}
	closedir(records);
	return status;
}
