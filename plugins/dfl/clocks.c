/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/clocks.h"

int clocks_init(const struct fpgalease_host *host, struct clocks *ret)
{
	static const char *const modes[] = { "auto", "required", "off", NULL };
	int mode = CLOCKS_AUTO;
	int status = setting_choice(host, "user_clocks", modes, &mode);

	if (!status)
		status = setting_path(host, "userclk", &ret->tool);
	if (status)
		return status;
	ret->mode = mode;
	if (mode == CLOCKS_REQUIRED && !ret->tool)
		ret->tool = "userclk";
	if (mode != CLOCKS_OFF && ret->tool)
		host->report(host, "tool", ret->tool);
	return FPGALEASE_PLUGIN_OK;
}

static const char *installed_tool(void)
{
	static const char *const places[] = { "/usr/local/bin/userclk", "/usr/bin/userclk" };

	for (size_t i = 0; i < LENGTH(places); i++)
		if (access(places[i], X_OK) == 0)
			return places[i];
	return NULL;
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
	if (clocks->mode == CLOCKS_OFF || (!gbs->clock_high && !gbs->clock_low))
		return FPGALEASE_PLUGIN_OK;

	const char *tool = clocks->tool ? clocks->tool : installed_tool();
	if (tool)
		return run_tool(host, tool, card->ports.paths[0], gbs);
	host->log(host, LOG_WARNING,
		  "the image asks for user clocks of %d and %d MHz, but card %s keeps its present "
		  "ones; install OPAE's userclk, or set user_clocks = off",
		  gbs->clock_high, gbs->clock_low, card->pci.address);
	return FPGALEASE_PLUGIN_OK;
}
