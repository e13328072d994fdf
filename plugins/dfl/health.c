/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/port.h"

#include <inttypes.h>
#include <string.h>

#define POWER_STATE_STOPPED 6 /* AP6; 1 and 2 only slow the accelerator down */

static void report_temperature(const struct fpgalease_host *host, const char *fme)
{
	/* The engine's own sensor, else the board controller's. */
	static const char *const sensors[] = {
		"hwmon/hwmon*",
		"dfl*/*bmc-hwmon*/hwmon/hwmon*",
		"dfl*/*spi*/spi_master/spi*/spi*/*bmc-hwmon*/hwmon/hwmon*",
	};
	char text[32];
	uint64_t degrees;

	for (size_t i = 0; i < LENGTH(sensors); i++)
		if (hwmon_report_temperature(host, fme, sensors[i]))
			return;
	if (sysfs_read_number(fme, "thermal_mgmt/temperature", &degrees) == 0 &&
	    STRING_FORMAT(text, "%" PRIu64, degrees))
		host->report(host, "temperature_c", text);
}

static uint64_t number(const char *dir, const char *name)
{
	uint64_t value = 0;

	sysfs_read_number(dir, name, &value);
	return value;
}

static int check_engine(const struct fpgalease_host *host, const struct card *card)
{
	const char *const lesser[] = {
		"errors/nonfatal_errors",
		card->legacy ? "errors/fme-errors/errors" : "errors/fme_errors",
	};
	uint64_t errors = number(card->fme, "errors/catfatal_errors");

	if (errors)
		return failed(host,
			      "card %s reports the fatal errors 0x%" PRIx64
			      "; read them with fpgainfo errors, and power-cycle the machine",
			      card->pci.address, errors);
	for (size_t i = 0; i < LENGTH(lesser); i++) {
		errors = number(card->fme, lesser[i]);
		if (errors)
			host->log(host, LOG_WARNING, "card %s reports 0x%" PRIx64 " in %s",
				  card->pci.address, errors, lesser[i]);
	}
	return FPGALEASE_PLUGIN_OK;
}

/* A port's error register is not checked: tenants' designs set it, and the next load clears it. */
static int check_port(const struct fpgalease_host *host, const struct card *card, const char *port)
{
	uint64_t power = number(port, "power_state");

	if (!sysfs_has(port, "id"))
		return failed(host,
			      "no driver serves the port of card %s; load dfl-afu, or rebind "
			      "dfl-pci",
			      card->pci.address);
	if (power > POWER_STATE_STOPPED)
		return failed(host,
			      "card %s does not answer on its bus; see dmesg, and power-cycle "
			      "the machine",
			      card->pci.address);
	if (power == POWER_STATE_STOPPED)
		return failed(host,
			      "card %s has stopped its accelerator (AP6); check its cooling "
			      "and power",
			      card->pci.address);
	if (power)
		host->log(host, LOG_WARNING,
			  "card %s is throttled (AP%" PRIu64 "); check its cooling",
			  card->pci.address, power);
	return FPGALEASE_PLUGIN_OK;
}

static bool is_on_card(const struct card *card, const char *function)
{
	for (size_t i = 0; i < card->siblings.count; i++)
		if (strcmp(path_name(card->siblings.paths[i]), path_name(function)) == 0)
			return true;
	return false;
}

/*
 * A VFIO group's node gives access to every device in the group, so all of them must be on this
 * card.
 */
static int check_group(const struct fpgalease_host *host, const struct card *card,
		       const char *function)
{
	SCOPED(listing_done) struct listing members = { 0 };

	if (!function_uses_vfio(function))
		return FPGALEASE_PLUGIN_OK;
	if (listing_read(&members, function, "iommu_group/devices/*") < 0)
		return failed(host, "cannot read the IOMMU group of %s: %m; check sysfs", function);
	for (size_t i = 0; i < members.count; i++)
		if (function_uses_vfio(members.paths[i]) && !is_on_card(card, members.paths[i]))
			return failed(
				host,
				"card %s shares an IOMMU group with %s, which its holder could "
				"then open; enable ACS or move the card to another slot",
				card->pci.address, path_name(members.paths[i]));
	return FPGALEASE_PLUGIN_OK;
}

int card_health(const struct fpgalease_host *host, struct card *card)
{
	int status = FPGALEASE_PLUGIN_OK;

	if (*card->fme) {
		report_temperature(host, card->fme);
		status = check_engine(host, card);
	}
	for (size_t i = 0; !status && i < card->ports.count; i++)
		if (card_board_has_port(card, i))
			status = check_port(host, card, card->ports.paths[i]);
	for (size_t i = 0; !status && i < card->siblings.count; i++)
		status = check_group(host, card, card->siblings.paths[i]);
	/* A region is recovered by its next load, which can have the card to itself. */
	return status || card->is_region ? status : ports_recover(host, card);
}
