/* SPDX-License-Identifier: Apache-2.0 */
#include "tool.h"

#include "common/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void add(struct tool *tool, const char *option, const char *value)
{
	tool->argv[tool->argc++] = option;
	tool->argv[tool->argc++] = value;
}

FORMATS(3) static void add_formatted(struct tool *tool, const char *option, const char *format, ...)
{
	char *word = tool->words[tool->word_count++];
	va_list values;

	va_start(values, format);
	vsnprintf(word, sizeof(*tool->words), format, values);
	va_end(values);
	add(tool, option, word);
}

static int select_xvc(struct tool *tool, const struct loader *loader)
{
	for (size_t i = 0; i < loader->xvc_count; i++)
		if (strcmp(loader->xvc[i], tool->board) == 0) {
			const char *colon = strchr(tool->board, ':');

			add(tool, "--cable", "xvc-client");
			add_formatted(tool, "--ip", "%.*s", (int)(colon - tool->board),
				      tool->board);
			add(tool, "--port", colon + 1);
			return FPGALEASE_PLUGIN_OK;
		}
	return failed(tool->host, "board %s is not in the key xvc; run bootstrap", tool->board);
}

static int select_usb(struct tool *tool, const struct loader *loader)
{
	const struct fpgalease_host *host = tool->host;
	struct probe probe;
	int status = usb_find(host, loader, tool->board, &probe);

	if (status)
		return status;
	if (probe.cable.by_board)
		add(tool, "--board", loader->board);
	add_formatted(tool, "--cable", "%s", probe.cable.name);
	if (loader->usb_id) {
		add_formatted(tool, "--vid", "0x%04x", loader->usb_id >> 16);
		add_formatted(tool, "--pid", "0x%04x", loader->usb_id & 0xffff);
	}
	/* Without leading zeros, which 0.10 takes for octal. */
	add_formatted(tool, "--busdev-num", "%" PRIu64 ":%" PRIu64, probe.bus, probe.device);
	if (!loader->probe_firmware)
		return FPGALEASE_PLUGIN_OK;
	if (!host->trusted(host, loader->probe_firmware))
		return failed(host,
			      "%s is missing or can be replaced by others than root; correct "
			      "probe_firmware, or the owners and modes on that path",
			      loader->probe_firmware);
	add(tool, "--probe-firmware", loader->probe_firmware);
	return FPGALEASE_PLUGIN_OK;
}

/* `more` ends in NULL. */
static int run(const struct tool *tool, const char *const more[], const char **output,
	       const char **errors)
{
	const char *argv[LENGTH(tool->argv)] = { NULL };
	size_t argc = tool->argc;

	memcpy(argv, tool->argv, argc * sizeof(*argv));
	while (*more)
		argv[argc++] = *more++;
	return tool->host->run(tool->host, argv, NULL, output, errors) == 0
		       ? FPGALEASE_PLUGIN_OK
		       : FPGALEASE_PLUGIN_FAILED;
}

int tool_connect(const struct fpgalease_host *host, const struct loader *loader, const char *board,
		 struct tool *ret)
{
	const char *output;

	*ret = (struct tool){ .host = host, .board = board, .argv = { loader->tool }, .argc = 1 };

	int status = loader->xvc_count ? select_xvc(ret, loader) : select_usb(ret, loader);
	if (loader->frequency)
		add_formatted(ret, "--freq", "%" PRIu64, loader->frequency);
	if (!status)
		status = run(ret, (const char *[]){ "--detect", NULL }, &output, NULL);
	if (status)
		return status;

	size_t count = output_find_fpga(output, loader->chain_index, &ret->fpga);
	if (count == 0)
		return failed(
			host,
			"no FPGA answers on the JTAG chain of board %s; check its power and %s",
			board, loader->chain_index < 0 ? "the key board or cable" : "chain_index");
	if (count > 1)
		return failed(host, "the JTAG chain of board %s has %zu FPGAs; set chain_index",
			      board, count);
	if (loader->chain_index >= 0)
		add_formatted(ret, "--index-chain", "%d", loader->chain_index);
	return FPGALEASE_PLUGIN_OK;
}

/*
 * The tool never sees the image's name: it plays any file with ".svf" in its path as raw JTAG
 * commands, which can write flash. Nor does it see a Xilinx header, which it reads unchecked.
 */
static int hand_over(const struct bitstream *image, char path[NAME_SIZE])
{
	char self[32] = "";
	int fd = memfd_create("bitstream", MFD_CLOEXEC);

	if (fd >= 0 && bitstream_write(image, fd, false) == 0 &&
	    readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    string_format(path, NAME_SIZE, "/proc/%s/fd/%d", self, fd))
		return fd;
	scoped_close(&fd);
	return -1;
}

static int send_image(const struct tool *tool, const struct bitstream *image, const char **output)
{
	/* Any other type, or none, makes it write flash on some parts despite --write-sram. */
	const char *type = image->maker == MAKER_XILINX ? "bin" : image->format;
	const char *errors;
	char path[NAME_SIZE], present[NAME_SIZE];
	uint32_t idcode;
	SCOPED_FD int copy = hand_over(image, path);

	if (copy < 0)
		return failed(
			tool->host,
			"cannot hand the image to openFPGALoader: %m; check memory and /proc");

	int status = run(tool, (const char *[]){ "--write-sram", "--file-type", type, path, NULL },
			 output, &errors);
	if (output_shows_other_part(errors, &idcode)) {
		STRING_FORMAT(present, "a part with IDCODE 0x%08x", idcode);
		return bitstream_mismatch(tool->host, image, tool->board, present);
	}
	if (!status && !output_shows_sent(*output, errors, image->user_code))
		return failed(
			tool->host,
			"openFPGALoader did not finish loading board %s%s%.300s; check the image, "
			"or lower the frequency",
			tool->board, *errors ? ": " : "", errors);
	return status;
}

int tool_load(const struct tool *tool, const struct bitstream *image)
{
	const char *output;
	int status = send_image(tool, image, &output);

	if (!status && output_shows_done_low(output))
		return failed(tool->host,
			      "board %s took the image, but its DONE signal stayed low; check the "
			      "image, or lower the frequency",
			      tool->board);
	return status;
}

int tool_clear(const struct tool *tool)
{
	uint8_t dummy_words[256];
	const char *output;

	/*
	 * The tool's --reset exits with 0 and does nothing on Lattice parts: on all of them in
	 * 0.10, and on some in later releases.
	 */
	if (strcmp(tool->fpga.maker, "lattice") == 0 || !tool_has_sram_route(tool))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (strcmp(tool->fpga.maker, "xilinx") != 0)
		return run(tool, (const char *[]){ "--reset", NULL }, NULL, NULL);
	/*
	 * The tool refuses --reset on a Zynq. Every load begins by clearing the fabric, so load an
	 * image of dummy words.
	 */
	memset(dummy_words, 0xff, sizeof(dummy_words));
	return send_image(tool,
			  &(struct bitstream){ .maker = MAKER_XILINX,
					       .payload = { dummy_words, sizeof(dummy_words) } },
			  &output);
}
