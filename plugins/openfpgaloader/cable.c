/* SPDX-License-Identifier: Apache-2.0 */
#include "cable.h"

#include "output.h"

#include "common/memo.h"
#include "common/words.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define BLASTER_II 0x09fb6010
#define BLASTER_II_WITHOUT_FIRMWARE 0x09fb6810
#define MEMO "cable"

static bool is_bit_banged(const char *cable)
{
	return strcmp(cable, "ft231X") == 0 || strcmp(cable, "ft232RL") == 0;
}

static int look_up(const struct fpgalease_host *host, const struct loader *loader, const char *key,
		   const char *name, char value[NAME_SIZE])
{
	const char *output;
	char option[16];

	STRING_FORMAT(option, "--list-%ss", key);
	if (host->run(host, (const char *[]){ loader->tool, option, NULL }, NULL, &output, NULL) !=
	    0)
		return FPGALEASE_PLUGIN_FAILED;
	if (output_look_up(output, name, value))
		return FPGALEASE_PLUGIN_OK;
	return host->bad_setting(host, host->setting(host, key) ? key : "board",
				 "the tool knows no %s \"%s\"; take one from openFPGALoader %s",
				 key, name, option);
}

/*
 * Given a board's name, the tool may go through SPI or DFU, where it writes flash whatever it is
 * told. So it gets the board's cable instead, except for JTAG on a serial chip's modem lines.
 */
static int ask_tool(const struct fpgalease_host *host, const struct loader *loader,
		    struct cable *ret)
{
	char usb_id[NAME_SIZE];
	int status = loader->board ? look_up(host, loader, "board", loader->board, ret->name) : 0;

	if (status)
		return status;
	ret->by_board = is_bit_banged(ret->name);
	if (loader->cable)
		STRING_FORMAT(ret->name, "%s", loader->cable);
	if (!loader_is_name(ret->name) || strcmp(ret->name, "Undefined") == 0)
		return host->bad_setting(host, "board", "%s has no probe of its own; set cable too",
					 loader->board);
	ret->usb_id = loader->usb_id;
	if (ret->usb_id)
		return FPGALEASE_PLUGIN_OK;
	status = look_up(host, loader, "cable", ret->name, usb_id);
	if (!status && (!usb_id_parse(usb_id, &ret->usb_id) || !ret->usb_id))
		return host->bad_setting(host, loader->cable ? "cable" : "board",
					 "the cable %s is no USB JTAG probe; name one that is",
					 ret->name);
	return status;
}

/* The memo has a line with the settings that it was made for, and then "BY_BOARD USB_ID NAME". */
static bool recall(const struct fpgalease_host *host, const char *settings, struct cable *ret)
{
	char text[512], by_board, usb_id[16];
	struct cable cable = { 0 };

	if (!memo_read(host, MEMO, text, sizeof(text)) || !string_after(text, settings) ||
	    sscanf(text + strlen(settings), "%c %15s %63s", &by_board, usb_id, cable.name) != 3 ||
	    !loader_is_name(cable.name) || !usb_id_parse(usb_id, &cable.usb_id) || !cable.usb_id)
		return false;
	cable.by_board = by_board == '1';
	*ret = cable;
	return true;
}

int cable_of_settings(const struct fpgalease_host *host, const struct loader *loader,
		      struct cable *ret)
{
	char settings[256], text[512];

	*ret = (struct cable){ 0 };
	if (!loader->board && !loader->cable)
		return FPGALEASE_PLUGIN_OK;
	/* Discovery precedes every fence, and must not wait for the tool each time. */
	STRING_FORMAT(settings, "%s %s %08x\n", loader->board ? loader->board : "-",
		      loader->cable ? loader->cable : "-", loader->usb_id);
	if (recall(host, settings, ret))
		return FPGALEASE_PLUGIN_OK;

	int status = ask_tool(host, loader, ret);
	if (status)
		return status;
	STRING_FORMAT(text, "%s%d %04x:%04x %s", settings, ret->by_board, ret->usb_id >> 16,
		      ret->usb_id & 0xffff, ret->name);
	return memo_write(host, MEMO, text);
}

static uint32_t settled(uint32_t usb_id)
{
	return usb_id == BLASTER_II_WITHOUT_FIRMWARE ? BLASTER_II : usb_id;
}

bool cable_of_device(const struct cable *configured, uint32_t usb_id, const char *manufacturer,
		     struct cable *ret)
{
	/*
	 * Probes that need no configuration. Any other FTDI chip could be a console or a power
	 * switch.
	 */
	static const struct {
		struct cable cable;
		const char *manufacturer;
	} unmistakable[] = {
		{ { "digilent", 0x04036010 }, "Digilent*" },
		{ { "usb-blaster", 0x09fb6001 }, "*" },
		{ { "usb-blasterII", BLASTER_II }, "*" },
	};

	*ret = *configured;
	if (*configured->name)
		return settled(usb_id) == settled(configured->usb_id);
	for (size_t i = 0; i < LENGTH(unmistakable); i++)
		if (settled(usb_id) == unmistakable[i].cable.usb_id &&
		    fnmatch(unmistakable[i].manufacturer, manufacturer, 0) == 0) {
			*ret = unmistakable[i].cable;
			return true;
		}
	return false;
}

static bool is_named(const struct cable *cable, const char *pattern)
{
	return fnmatch(pattern, cable->name, FNM_EXTMATCH) == 0;
}

/*
 * The tool can select a probe by its USB address only with its FTDI driver, which these cables use.
 */
bool cable_is_addressable(const struct cable *cable)
{
	return is_named(cable,
			"@(arm-usb-*|bus_blaster*|ch552_jtag|digilent*|ecpix5-debug|efinix_*|"
			"ft[24]*|gatemate_*|jtag-smt*|numato*|papilio|steppenprobe|tigard|"
			"usb-blasterIII)");
}

int cable_jtag_interface(const struct cable *cable)
{
	if (!cable_is_addressable(cable) || is_bit_banged(cable->name))
		return -1;
	return is_named(cable, "@(*_b|efinix_jtag_*|gatemate_evb_spi|numato*|tigard)");
}
