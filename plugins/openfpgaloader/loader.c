/* SPDX-License-Identifier: Apache-2.0 */
#include "loader.h"

#include "common/words.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define HEX4 "[[:xdigit:]][[:xdigit:]][[:xdigit:]][[:xdigit:]]"

bool usb_id_parse(const char *text, uint32_t *ret)
{
	if (string_after(text, "0x"))
		text += 2;
	if (fnmatch(HEX4 ":" HEX4, text, 0) != 0)
		return false;
	*ret = strtoul(text, NULL, 16) << 16 | strtoul(text + 5, NULL, 16);
	return true;
}

bool loader_is_name(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == text || !strchr("_-.", *at)))
			return false;
	return *text && strlen(text) < NAME_SIZE;
}

static int setting_name(const struct fpgalease_host *host, const char *key, const char **ret)
{
	*ret = host->setting(host, key);
	if (*ret && !loader_is_name(*ret))
		return host->bad_setting(
			host, key, "\"%s\" is no name; take one from openFPGALoader --list-%ss",
			*ret, key);
	return FPGALEASE_PLUGIN_OK;
}

/*
 * The tool takes no host names. The port is rewritten in plain decimal, so that a repeated server
 * is noticed.
 */
static bool xvc_parse(const char *word, size_t length, char id[XVC_ID_SIZE])
{
	char text[XVC_ID_SIZE];
	struct in_addr address;
	uint64_t port;

	if (!STRING_FORMAT(text, "%.*s", (int)length, word))
		return false;
	char *colon = strchr(text, ':');
	if (!colon)
		return false;
	*colon = '\0';
	return inet_pton(AF_INET, text, &address) == 1 && string_to_number(colon + 1, &port) &&
	       port && port <= UINT16_MAX &&
	       string_format(id, XVC_ID_SIZE, "%s:%u", text, (unsigned int)port);
}

static int setting_xvc(const struct fpgalease_host *host, struct loader *loader)
{
	static const char separators[] = ", \t";
	const char *at = host->setting(host, "xvc");

	while (at && *(at += strspn(at, separators))) {
		size_t length = strcspn(at, separators);

		if (loader->xvc_count == XVC_LIMIT)
			return host->bad_setting(
				host, "xvc", "more than %d servers; use several types", XVC_LIMIT);
		char *id = loader->xvc[loader->xvc_count];
		if (!xvc_parse(at, length, id))
			return host->bad_setting(
				host, "xvc",
				"\"%.*s\" will not do; write an IPv4 address and a "
				"port, as in 127.0.0.1:2542",
				(int)length, at);
		for (size_t i = 0; i < loader->xvc_count; i++)
			if (strcmp(loader->xvc[i], id) == 0)
				return host->bad_setting(host, "xvc",
							 "%s is there twice; remove one", id);
		loader->xvc_count++;
		at += length;
	}
	if (loader->xvc_count && (loader->board || loader->cable || loader->usb_id))
		return host->bad_setting(host, "xvc",
					 "a type's boards are on USB or behind XVC, not both; move "
					 "board, cable and usb_id to another type");
	return FPGALEASE_PLUGIN_OK;
}

/*
 * The tool reaches these through their flash chip and not by JTAG. Its --list-boards does not say
 * so: the names are those that its board.hpp declares with SPI_BOARD.
 */
static bool is_spi_board(const char *board)
{
	return fnmatch("@(*_spi|ecp5_generic|fireant|gcm_bootflash|ice40_generic|"
		       "titanium_ti60_f225|trion_t20_bga256|trion_t120_bga576)",
		       board, FNM_EXTMATCH) == 0;
}

static int setting_usb(const struct fpgalease_host *host, struct loader *loader)
{
	const char *id = host->setting(host, "usb_id");
	int status = setting_name(host, "board", &loader->board);

	if (!status)
		status = setting_name(host, "cable", &loader->cable);
	if (status)
		return status;
	if (loader->board && is_spi_board(loader->board))
		return host->bad_setting(host, "board",
					 "openFPGALoader loads %s over SPI by writing its flash, "
					 "which this plugin never does; use the plugin `command`",
					 loader->board);
	loader->usb_product = host->setting(host, "usb_product");
	if (id && (!usb_id_parse(id, &loader->usb_id) || !loader->usb_id))
		return host->bad_setting(
			host, "usb_id",
			"\"%s\" will not do; write it as lsusb does, as in 0403:6010", id);
	if (id && !loader->board && !loader->cable)
		return host->bad_setting(
			host, "usb_id",
			"it does not say how to drive the probe; set board or cable too");
	return setting_path(host, "probe_firmware", &loader->probe_firmware);
}

int loader_configure(const struct fpgalease_host *host, struct loader *ret)
{
	uint64_t index = UINT64_MAX;

	*ret = (struct loader){ .tool = "openFPGALoader" };

	int status = setting_roots(host, &ret->roots);
	if (!status)
		status = setting_path(host, "tool", &ret->tool);
	if (!status)
		status = setting_usb(host, ret);
	if (!status)
		status = setting_xvc(host, ret);
	if (!status)
		status = setting_number(host, "frequency", 1000, 1000000000, &ret->frequency);
	if (!status)
		status = setting_number(host, "chain_index", 0, 31, &index);
	ret->chain_index = index == UINT64_MAX ? -1 : (int)index;
	return status;
}
