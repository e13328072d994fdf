/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/rebind.h"

#include "common/memo.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#define MEMO_PREFIX "rebinding-"
#define MAX_VIRTUAL_FUNCTIONS 256

/* Unbinding removes the virtual functions, and with them their binding to vfio-pci. */
struct plan {
	char driver[64];
	/* A letter for each virtual function: 'v' where vfio-pci had it, else '-'. */
	char functions[MAX_VIRTUAL_FUNCTIONS + 1];
};

/*
 * One card at a time: the kernel hands out the lowest free number, so two cards that were unbound
 * together could swap nodes under their holders' fences.
 */
static int lock(const struct fpgalease_host *host)
{
	char path[PATH_MAX];

	if (!STRING_FORMAT(path, "%s/rebind.lock", host->state_dir))
		return -1;
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd >= 0 && flock(fd, LOCK_EX) < 0) {
		scoped_close(&fd);
		return -1;
	}
	return fd;
}

static int tell_driver(const struct roots *roots, const char *driver, const char *verb,
		       const char *address)
{
	char dir[PATH_MAX];

	return STRING_FORMAT(dir, "%s/bus/pci/drivers/%s", roots->sysfs, driver)
		       ? sysfs_write(dir, verb, address)
		       : -1;
}

static bool virtual_function(const char *pci_dir, size_t index, char ret[PATH_MAX])
{
	return string_format(ret, PATH_MAX, "%s/virtfn%zu", pci_dir, index) &&
	       access(ret, F_OK) == 0;
}

static int give_to_vfio(const struct roots *roots, const char *dir)
{
	struct pci_function function;

	if (function_uses_vfio(dir))
		return 0;
	if (pci_function_of(dir, &function) < 0 ||
	    sysfs_write(dir, "driver_override", "vfio-pci") < 0 ||
	    (sysfs_has(dir, "driver") && sysfs_write(dir, "driver/unbind", function.address) < 0))
		return -1;
	return tell_driver(roots, "vfio-pci", "bind", function.address);
}

/* Each step is skipped if it has been done. */
static int restore(const struct roots *roots, const char *address, const struct plan *plan)
{
	size_t count = strlen(plan->functions);
	char dir[PATH_MAX], function[PATH_MAX], text[16];

	if (!STRING_FORMAT(dir, "%s/bus/pci/devices/%s", roots->sysfs, address))
		return -1;
	if (!sysfs_has(dir, "driver") && tell_driver(roots, plan->driver, "bind", address) < 0)
		return -1;
	if (count && !virtual_function(dir, 0, function) &&
	    (!STRING_FORMAT(text, "%zu", count) || sysfs_write(dir, "sriov_numvfs", text) < 0))
		return -1;
	for (size_t i = 0; i < count; i++)
		if (plan->functions[i] == 'v' &&
		    (!virtual_function(dir, i, function) || give_to_vfio(roots, function) < 0))
			return -1;
	return 0;
}

static int make_plan(const struct fpgalease_host *host, const struct card *card, struct plan *ret)
{
	char function[PATH_MAX];
	size_t count = 0;

	if (sysfs_link_name(card->pci.dir, "driver", ret->driver, sizeof(ret->driver)) < 0)
		return failed(host, "cannot tell the driver of card %s: %m; rebind it by hand",
			      card->pci.address);
	/*
	 * The port has been released to a virtual function. A rebind would not release it again,
	 * which would leave that function without a port.
	 */
	if (!string_after(card->ports.paths[0], card->pci.dir))
		return failed(host,
			      "the port of card %s is stuck in reset, and released to a virtual "
			      "function; rebind %s and release it again by hand",
			      card->pci.address, ret->driver);
	for (; count < MAX_VIRTUAL_FUNCTIONS && virtual_function(card->pci.dir, count, function);
	     count++)
		ret->functions[count] = function_uses_vfio(function) ? 'v' : '-';
	ret->functions[count] = '\0';
	return FPGALEASE_PLUGIN_OK;
}

int rebind(const struct fpgalease_host *host, const struct card *card)
{
	const char *address = card->pci.address;
	char name[64], text[sizeof(struct plan) + 2];
	struct plan plan;

	SCOPED_FD int held = host->state_dir ? lock(host) : -1;
	if (held < 0)
		return failed(host,
			      "card %s needs a rebind, but state_dir cannot record it; check "
			      "that directory",
			      address);

	int status = make_plan(host, card, &plan);
	if (status)
		return status;
	STRING_FORMAT(name, MEMO_PREFIX "%s", address);
	STRING_FORMAT(text, "%s %s\n", plan.driver, plan.functions);
	status = memo_write(host, name, text);
	if (status)
		return status;
	if (tell_driver(&card->roots, plan.driver, "unbind", address) < 0 ||
	    restore(&card->roots, address, &plan) < 0)
		status = failed(host, "cannot rebind %s to card %s: %m; see dmesg", plan.driver,
				address);
	/* After a failure the memo stays, so that the next discovery tries once more. */
	return status ? status : memo_remove(host, name);
}

int rebind_finish_pending(const struct fpgalease_host *host, const struct roots *roots)
{
	SCOPED(listing_done) struct listing pending = { 0 };
	int status = FPGALEASE_PLUGIN_OK;

	if (!host->state_dir || listing_read(&pending, host->state_dir, MEMO_PREFIX "*") < 0 ||
	    !pending.count)
		return status;

	/*
	 * Wait for a rebind that is under way. Otherwise discovery would miss its card, and leave
	 * it unfenced.
	 */
	SCOPED_FD int held = lock(host);
	for (size_t i = 0; held >= 0 && !status && i < pending.count; i++) {
		const char *name = path_name(pending.paths[i]);
		const char *address = string_after(name, MEMO_PREFIX);
		char text[sizeof(struct plan) + 2];
		struct plan plan = { 0 };

		if (memo_read(host, name, text, sizeof(text)) &&
		    sscanf(text, "%63s %256s", plan.driver, plan.functions) >= 1 &&
		    restore(roots, address, &plan) < 0)
			host->log(host, LOG_WARNING,
				  "cannot bind %s to card %s again: %m; see dmesg", plan.driver,
				  address);
		status = memo_remove(host, name);
	}
	return status;
}
