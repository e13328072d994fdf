/* SPDX-License-Identifier: Apache-2.0 */
/* Simulated boards, for demos and tests. What a board carries is a line in a file. */
#include "common/settings.h"
#include "common/sysfs.h"
#include "common/words.h"
#include "loop.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define MAX_PROGRAM_MS 86400000
#define STEP_MS 20
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

struct sim {
	uint64_t boards, regions_per_card, program_ms;
	const char *initial_ip, *fail_program;
};

static bool is_ip_id(const char *text)
{
	return strspn(text, ALPHANUMERIC) > 0 && !text[strspn(text, ALPHANUMERIC "_.+-")] &&
	       strlen(text) <= 255;
}

static int sim_init(const struct fpgalease_host *host, void **state)
{
	struct sim sim = {
		.initial_ip = host->setting(host, "initial_ip") ?: "",
		.fail_program = host->setting(host, "fail_program") ?: "",
	};
	int status =
		setting_number(host, "boards", 0, LOOP_MAX_BOARDS, &sim.boards)
			?: setting_number(host, "regions_per_card", 1, LOOP_MAX_BOARDS, &sim.regions_per_card)
			?: setting_number(host, "program_ms", 0, MAX_PROGRAM_MS, &sim.program_ms);

	if (status)
		return status;
	if (*sim.initial_ip && !is_ip_id(sim.initial_ip))
		return host->bad_setting(
			host, "initial_ip",
			"\"%s\" is not an IP id; use 1 to 255 of A-Z a-z 0-9 _ . + "
			"-, starting with a letter or digit",
			sim.initial_ip);
	*state = malloc(sizeof(sim));
	if (!*state)
		return out_of_memory(host);
	memcpy(*state, &sim, sizeof(sim));
	return FPGALEASE_PLUGIN_OK;
}

static int sim_discover(const struct fpgalease_host *host, void *state, bool idle)
{
	const struct sim *sim = state;

	if (!host->state_dir)
		return FPGALEASE_PLUGIN_OK;
	/*
	 * `boards` may have been lowered. Devices that cannot be removed now are removed by
	 * teardown.
	 */
	if (idle && loop_remove_from(host, sim->boards))
		host->log(host, LOG_WARNING, "type %s keeps a loop device that it no longer needs",
			  host->type);
	for (unsigned int slot = 0; slot < sim->boards; slot++) {
		struct loop_node node;
		char id[128], handle[16];
		int status = loop_provide(host, slot, &node);

		if (status)
			return status;
		snprintf(id, sizeof(id), "%s-%u", host->type, slot);
		snprintf(handle, sizeof(handle), "%u", slot);
		host->add_board(host, id, "simulated", -1, handle);
		host->add_node(host, 'b', node.major, node.minor, FPGALEASE_NODE_TENANT, node.path);
		if (sim->regions_per_card > 1) {
			snprintf(id, sizeof(id), "%s-card%u", host->type,
				 slot / (unsigned int)sim->regions_per_card);
			host->report(host, "card", id);
		}
	}
	return FPGALEASE_PLUGIN_OK;
}

/* An id may hold slashes, but never a per cent sign. */
static void contents_name(char name[NAME_MAX], const struct fpgalease_board *board)
{
	snprintf(name, NAME_MAX, "ip-%s", board->id);
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '%';
}

/*
 * Writes the file directly. memo_write() would make boards that load together wait for the disk in
 * turn, and a file that is cut short only reads as an empty board.
 */
static int set_contents(const struct fpgalease_host *host, const struct fpgalease_board *board,
			const char *ip)
{
	char name[NAME_MAX], path[PATH_MAX];

	contents_name(name, board);
	SCOPED_FD int fd = STRING_FORMAT(path, "%s/%s", host->state_dir, name)
				   ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
				   : -1;

	if (fd < 0 || dprintf(fd, "%s", ip) < 0)
		return failed(host, "cannot write %s: %m; check that disk", path);
	return FPGALEASE_PLUGIN_OK;
}

static int sim_loaded(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board)
{
	const char *ip = ((const struct sim *)state)->initial_ip;
	char name[NAME_MAX], line[256];

	contents_name(name, board);
	if (host->state_dir && sysfs_read(host->state_dir, name, line, sizeof(line)) == 0)
		ip = line;
	else if (host->state_dir && errno != ENOENT)
		return failed(host, "cannot read %s/%s: %m; check that disk", host->state_dir,
			      name);
	if (*ip)
		host->report(host, "identity", ip);
	return FPGALEASE_PLUGIN_OK;
}

static int sim_check(const struct fpgalease_host *host, void *state IGNORED,
		     const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	struct stat st;

	if (stat(image->path, &st) < 0)
		return failed(host, "cannot inspect %s: %m; check that it is still there",
			      image->path);
	if (st.st_size == 0)
		return bad_image(host,
				 "the image of %s is empty; board %s takes any other .bin file",
				 image->ip, board->id);
	return FPGALEASE_PLUGIN_OK;
}

static bool is_listed(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] != '\0')) {
		length = strcspn(list, ", \t");
		if (length == strlen(word) && memcmp(list, word, length) == 0)
			return true;
	}
	return false;
}

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Spends `ms` of a load that would take `total`. False if the caller gave up. */
static bool work(const struct fpgalease_host *host, uint64_t ms, uint64_t total)
{
	for (uint64_t start = now_ms(), done = 0; done < ms; done = now_ms() - start) {
		uint64_t step = ms - done < STEP_MS ? ms - done : STEP_MS;

		if (host->cancelled(host))
			return false;
		host->progress(host, done, total);
		nanosleep(&(struct timespec){ .tv_nsec = step * 1000000 }, NULL);
	}
	if (total)
		host->progress(host, ms, total);
	return true;
}

static int sim_program(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	const struct sim *sim = state;
	bool fails = is_listed(sim->fail_program, board->id);
	int status = set_contents(host, board, "");

	if (status)
		return status;
	if (!work(host, fails ? sim->program_ms / 2 : sim->program_ms, sim->program_ms))
		return failed(host, "the load was cancelled");
	if (fails)
		return failed(host,
			      "the simulated load broke off halfway; take %s out of "
			      "fail_program to make it work",
			      board->id);
	return set_contents(host, board, image->identity);
}

static int sim_scrub(const struct fpgalease_host *host, void *state IGNORED,
		     const struct fpgalease_board *board, bool tenant_design)
{
	int status = tenant_design ? set_contents(host, board, "") : FPGALEASE_PLUGIN_OK;

	if (status || !*board->handle)
		return status;
	return loop_wipe(host, strtoul(board->handle, NULL, 10));
}

static int sim_teardown(const struct fpgalease_host *host, void *state IGNORED)
{
	return host->state_dir ? loop_remove_from(host, 0) : FPGALEASE_PLUGIN_OK;
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { "boards",     "regions_per_card", "initial_ip",
					    "program_ms", "fail_program",     NULL };
	static const char *const extensions[] = { "bin", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		/* A simulated board has no flash, and initial_ip stands for the current build. */
		.flags = FPGALEASE_PLUGIN_ANY_DEVICE | FPGALEASE_PLUGIN_EXACT_IDENTITY,
		.keys = keys,
		.extensions = extensions,
		.init = sim_init,
		.discover = sim_discover,
		.loaded = sim_loaded,
		.check = sim_check,
		.program = sim_program,
		.scrub = sim_scrub,
		.teardown = sim_teardown,
	};

	return &plugin;
}
