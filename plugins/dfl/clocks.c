/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/clocks.h"

#include <string.h>

static const char *installed_tool(void)
{
	static const char *const places[] = { "/usr/local/sbin/userclk", "/usr/local/bin/userclk",
					      "/usr/sbin/userclk", "/usr/bin/userclk" };

	for (size_t i = 0; i < LENGTH(places); i++)
		if (access(places[i], X_OK) == 0)
			return places[i];
	return NULL;
}

int clocks_init(const struct fpgalease_host *host, struct clocks *ret)
{
	static const char *const modes[] = { "auto", "required", "off", NULL };
	int mode = 0;
	int status = setting_choice(host, "user_clocks", modes, &mode);

	if (!status)
		status = setting_path(host, "userclk", &ret->tool);
	ret->off = strcmp(modes[mode], "off") == 0;
	if (status || ret->off)
		return status;
	if (!ret->tool)
		ret->tool = installed_tool();
	host->report(host, "tool", ret->tool ? ret->tool : "userclk");
	return FPGALEASE_PLUGIN_OK;
}

bool clocks_are_wanted(const struct clocks *clocks, const struct gbs *gbs)
{
	return !clocks->off && (gbs->clock_high || gbs->clock_low);
}

int clocks_check(const struct fpgalease_host *host, const struct clocks *clocks, const char *ip,
		 const struct gbs *gbs)
{
	if (clocks->tool || !clocks_are_wanted(clocks, gbs))
		return FPGALEASE_PLUGIN_OK;
	return failed(
		host,
		"%s needs user clocks of %d and %d MHz, and OPAE's userclk is not installed to "
		"set them; install it, or set user_clocks = off to keep the card's present ones",
		ip, gbs->clock_high, gbs->clock_low);
}

static int run_tool(const struct fpgalease_host *host, const char *tool, const char *port,
		    const struct gbs *gbs)
{
	struct pci_function pci;
	char high[16], low[16];
	size_t count = 2;

	if (pci_function_of(port, &pci) < 0)
		return failed(host, "cannot find the PCI function of %s: %m; check the card", port);

	const char *argv[7] = { tool, pci.address };
	STRING_FORMAT(high, "%d", gbs->clock_high);
	STRING_FORMAT(low, "%d", gbs->clock_low);
	/* One PLL makes both, and userclk refuses a pair that is not two to one. */
	if (!gbs->clock_low || abs(gbs->clock_high - 2 * gbs->clock_low) <= 1) {
		argv[count++] = "-H";
		argv[count++] = high;
	}
	if (gbs->clock_low) {
		argv[count++] = "-L";
		argv[count] = low;
	}
	return host->run(host, argv, NULL, NULL, NULL) ? FPGALEASE_PLUGIN_FAILED
						       : FPGALEASE_PLUGIN_OK;
}

int clocks_set(const struct fpgalease_host *host, const struct clocks *clocks,
	       const struct card *card, const struct gbs *gbs)
{
	return clocks_are_wanted(clocks, gbs)
		       ? run_tool(host, clocks->tool, card->ports.paths[0], gbs)
		       : FPGALEASE_PLUGIN_OK;
}
