/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/port.h"

#include "common/nodes.h"
#include "dfl/rebind.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fpga-dfl.h>
#include <string.h>
#include <sys/ioctl.h>

/* Intel's out-of-tree driver has the same call under another letter. */
#define LEGACY_FME_PORT_PR _IO(0xb5, 0x80)

/* Monitoring tools open a port for a moment. */
#define BUSY_TRIES 40
#define BUSY_PAUSE_US 50000

/* Opens the node of a sysfs directory. With O_EXCL, waits a little for others to close it. */
static int take(const struct fpgalease_host *host, const struct card *card, const char *dir,
		const char *beneath, int flags, int *ret)
{
	char path[PATH_MAX];
	struct fpgalease_node node = { .kind = 'c', .path = path };

	if (!STRING_FORMAT(path, "%s/%s%s", card->roots.dev, beneath, path_name(dir)) ||
	    node_read_numbers(dir, &node.major, &node.minor) < 0)
		return failed(host, "%s has no device number: %m; load the DFL drivers", dir);
	for (int tries = 1; (*ret = node_open(&node, O_RDWR | flags)) < 0; tries++) {
		if (errno != EBUSY)
			return failed(host, "cannot open %s as device %u:%u: %m; check that node",
				      path, node.major, node.minor);
		if (tries == BUSY_TRIES || host->cancelled(host))
			return failed(host,
				      "%s of card %s is in use; close it, or end the process that "
				      "fuser shows",
				      path, card->pci.address);
		usleep(BUSY_PAUSE_US);
	}
	return FPGALEASE_PLUGIN_OK;
}

static int check_unused(const struct fpgalease_host *host, const struct card *card, const char *dir,
			const char *beneath)
{
	SCOPED_FD int fd = -1;

	return take(host, card, dir, beneath, O_EXCL, &fd);
}

static int ports_check_unused(const struct fpgalease_host *host, const struct card *card,
			      bool whole_card)
{
	char group[PATH_MAX];
	int status = FPGALEASE_PLUGIN_OK;

	for (size_t i = 0; !status && i < card->siblings.count; i++)
		if (function_vfio_group(&card->roots, card->siblings.paths[i], group))
			status = check_unused(host, card, group, "vfio/");
	for (size_t i = 0; !status && i < card->ports.count; i++)
		if (whole_card || card_board_has_port(card, i))
			status = check_unused(host, card, card->ports.paths[i], "");
	return status;
}

/*
 * The driver counts how often a port was disabled, and a failed load does not undo its increment.
 * From then on resets and loads report success while the port stays in reset.
 */
static bool ports_are_stuck(const struct card *card)
{
	char text[64];

	for (size_t i = 0; i < card->ports.count; i++)
		if (card_board_has_port(card, i) &&
		    sysfs_read(card->ports.paths[i], "afu_id", text, sizeof(text)) < 0 &&
		    errno == EBUSY)
			return true;
	/* The manager's state is that of the card's last load, which may have been another
	 * region's. */
	if (card->legacy || (card->is_region && sysfs_has(card->ports.paths[0], "afu_id")))
		return false;
	/* Open FPGA Stack cards have no afu_id. */
	card_manager_read(card, "state", text, sizeof(text));
	return strstr(text, "error");
}

int ports_recover(const struct fpgalease_host *host, struct card *card)
{
	if (!ports_are_stuck(card))
		return FPGALEASE_PLUGIN_OK;
	if (card->is_region && !host->claim_card(host))
		return failed(host,
			      "a failed load has left the port in reset, and the driver of card %s "
			      "has to be rebound",
			      card->pci.address);

	/* The driver frees a node's data on unbinding, even if it is open. */
	int status = ports_check_unused(host, card, true);
	if (!status && *card->fme)
		status = check_unused(host, card, card->fme, "");
	if (status)
		return status;

	host->log(host, LOG_NOTICE, "the port of card %s is stuck in reset; rebinding its driver",
		  card->pci.address);
	status = rebind(host, card);
	if (status)
		return status;

	SCOPED_CARD before = *card;
	*card = (struct card){ .is_region = before.is_region, .region = before.region };
	status = card_find(host, &before.roots, before.pci.address, card);
	if (!status && ports_are_stuck(card))
		return failed(
			host,
			"the port of card %s stays in reset after rebinding its driver; reload "
			"its shell or power-cycle the machine",
			card->pci.address);
	return status;
}

int ports_make_ready(const struct fpgalease_host *host, struct card *card)
{
	int status = ports_recover(host, card);

	return status ? status : ports_check_unused(host, card, false);
}

/*
 * Writing the error register's value back clears it. A failure is not fatal, since the port works
 * with errors set.
 */
static void clear_errors(const struct fpgalease_host *host, const struct card *card,
			 const char *port)
{
	char text[32];
	uint64_t errors;

	if (sysfs_read_number(port, "errors/errors", &errors) < 0 || !errors)
		return;
	STRING_FORMAT(text, "0x%" PRIx64, errors);
	if (sysfs_write(port, card->legacy ? "errors/clear" : "errors/errors", text) < 0)
		host->log(host, LOG_WARNING, "cannot clear the port errors %s of card %s: %m", text,
			  card->pci.address);
}

static int load_failed(const struct fpgalease_host *host, const struct card *card, uint64_t legacy)
{
	int code = errno;
	char reason[256];

	card_manager_read(card, "status", reason, sizeof(reason));
	for (char *end; (end = strchr(reason, '\n'));)
		*end = ',';
	if (legacy)
		STRING_FORMAT(reason, "error bits 0x%" PRIx64, legacy);
	return failed(
		host,
		"partial reconfiguration of card %s failed: %s; check that the image is whole "
		"and, if the card demands it, signed",
		card->pci.address, code == EIO && *reason ? reason : strerror(code));
}

static int load_slot(const struct fpgalease_host *host, const struct card *card, int fme,
		     const char *dir, struct bytes bitstream)
{
	struct {
		struct dfl_fpga_fme_port_pr call;
		uint64_t legacy_errors;
	} request = { 0 };
	uint64_t id;

	if (sysfs_read_number(dir, "id", &id) < 0)
		return failed(host, "cannot read %s/id: %m; load the dfl-afu driver", dir);

	/*
	 * The port is held open during the load, because the kernel would reprogram it even while a
	 * process uses it.
	 */
	SCOPED_FD int port = -1;
	int status = take(host, card, dir, "", O_EXCL, &port);
	if (status)
		return status;
	clear_errors(host, card, dir);

	request.call = (struct dfl_fpga_fme_port_pr){
		.argsz = card->legacy ? sizeof(request) : sizeof(request.call),
		.port_id = id,
		.buffer_size = bitstream.size,
		.buffer_address = (uintptr_t)bitstream.data,
	};
	if (ioctl(fme, card->legacy ? LEGACY_FME_PORT_PR : DFL_FPGA_FME_PORT_PR, &request) < 0)
		return load_failed(host, card, request.legacy_errors);
	return FPGALEASE_PLUGIN_OK;
}

int ports_load(const struct fpgalease_host *host, const struct card *card, struct bytes bitstream)
{
	SCOPED_FD int fme = -1;
	int status = take(host, card, card->fme, "", 0, &fme);

	for (size_t i = 0; !status && i < card->slot_count; i++) {
		host->progress(host, i * bitstream.size, card->slot_count * bitstream.size);
		if (card_board_has_port(card, i))
			status = load_slot(host, card, fme, card->ports.paths[i], bitstream);
	}
	if (!status)
		host->progress(host, card->slot_count * bitstream.size,
			       card->slot_count * bitstream.size);
	return status;
}
