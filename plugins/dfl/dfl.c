/* SPDX-License-Identifier: Apache-2.0 */
/* Intel and Altera cards under Linux's Device Feature List drivers, programmed with .gbs files. */
#include "common/memo.h"
#include "dfl/clocks.h"
#include "dfl/port.h"
#include "dfl/rebind.h"

#include <inttypes.h>
#include <string.h>

struct dfl {
	struct roots roots;
	struct clocks clocks;
	bool whole_cards;
};

static int dfl_init(const struct fpgalease_host *host, void **state)
{
	struct dfl *dfl = calloc(1, sizeof(*dfl));

	*state = dfl;
	if (!dfl)
		return out_of_memory(host);
	host->report(host, "hint",
		     "A new user gets a fresh load, which does not wipe the card's DRAM: set "
		     "scrub_ip to a design that does.");
	host->report(host, "hint",
		     "An image that names user clocks needs OPAE's userclk, unless "
		     "user_clocks = off.");

	static const char *const modes[] = { "auto", "off", NULL };
	int mode = 0;
	int status =
		setting_roots(host, &dfl->roots) ?: setting_choice(host, "regions", modes, &mode);

	dfl->whole_cards = mode != 0;
	return status ? status : clocks_init(host, &dfl->clocks);
}

static int add_region(const struct fpgalease_host *host, struct card *card, size_t index)
{
	char id[64];

	card->is_region = true;
	card->region = card_port_number(card, index);
	STRING_FORMAT(id, "%s" REGION_INFIX "%" PRIu64, card->pci.address, card->region);
	host->add_board(host, id, card_model(card), card->pci.numa_node, NULL);
	host->report(host, "card", card->pci.address);
	return card_add_nodes(host, card);
}

static int add_card(const struct fpgalease_host *host, const struct dfl *dfl, const char *dir)
{
	SCOPED_CARD card = { 0 };
	int status = card_read(host, &dfl->roots, dir, &card);

	if (status)
		return status;
	if (card_has_regions(&card) && !dfl->whole_cards) {
		for (size_t i = 0; !status && i < card.slot_count; i++)
			status = add_region(host, &card, i);
		return status;
	}
	host->add_board(host, card.pci.address, card_model(&card), card.pci.numa_node, NULL);
	return card_add_nodes(host, &card);
}

static int dfl_discover(const struct fpgalease_host *host, void *state, IGNORED bool idle)
{
	const struct dfl *dfl = state;
	SCOPED(listing_done) struct listing cards = { 0 };
	int status = rebind_finish_pending(host, &dfl->roots);

	if (!status)
		status = card_list(host, &dfl->roots, &cards);
	for (size_t i = 0; !status && i < cards.count; i++)
		status = add_card(host, dfl, cards.paths[i]);
	return status;
}

/*
 * A memo that exists from the start of a load until its success. While it does, afu_id is not
 * trusted, because a half-loaded image may show any id.
 */
struct doubt {
	char name[160];
};

static struct doubt doubt_about(const struct fpgalease_board *board)
{
	struct doubt doubt;

	STRING_FORMAT(doubt.name, "doubtful-%s", board->id);
	return doubt;
}

static int dfl_loaded(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board)
{
	const struct dfl *dfl = state;
	struct doubt doubt = doubt_about(board);
	SCOPED_CARD card = { 0 };
	char first[UUID_SIZE] = "", id[64];
	int status = card_find_board(host, &dfl->roots, board->id, &card);

	if (status)
		return status;
	if (!sysfs_has(card.ports.paths[0], "afu_id"))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (memo_read(host, doubt.name, id, sizeof(id)))
		return FPGALEASE_PLUGIN_OK;
	for (size_t i = 0; i < card.slot_count; i++) {
		if (!card_board_has_port(&card, i))
			continue;
		if (sysfs_read(card.ports.paths[i], "afu_id", id, sizeof(id)) < 0)
			return errno == EBUSY ? FPGALEASE_PLUGIN_OK /* held in reset */
					      : failed(host, "cannot read %s/afu_id: %m; see dmesg",
						       card.ports.paths[i]);
		/* A card that has left the bus reads as all ones. */
		if (!uuid_normalize(id, id) || uuid_is_zero(id) || !id[strspn(id, "f-")] ||
		    (*first && strcmp(id, first) != 0))
			return FPGALEASE_PLUGIN_OK;
		STRING_FORMAT(first, "%s", id);
	}
	host->report(host, "identity", first);
	return FPGALEASE_PLUGIN_OK;
}

static int dfl_identify(const struct fpgalease_host *host, const char *path)
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	struct gbs gbs;
	int status = bytes_map(host, path, &file);

	if (!status)
		status = gbs_parse(host, "the image", file, &gbs);
	if (status)
		return status;
	host->report(host, "format", "gbs");
	host->report(host, "identity", gbs.accelerator_id);
	host->report(host, "target", gbs.interface_id);
	return FPGALEASE_PLUGIN_OK;
}

/* An image, and the card that it fits. */
struct job {
	struct bytes file;
	struct gbs gbs;
	struct card card;
};

static void job_done(struct job *job)
{
	bytes_unmap(&job->file);
	card_done(&job->card);
}

static int job_prepare(const struct fpgalease_host *host, const struct dfl *dfl,
		       const struct fpgalease_board *board, const struct fpgalease_image *image,
		       struct job *job)
{
	int status = bytes_map(host, image->path, &job->file);

	if (!status)
		status = gbs_parse(host, image->ip, job->file, &job->gbs);
	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host, "%s is not a .gbs file; make one with OPAE's packager",
				 image->ip);
	if (!status)
		status = card_find_board(host, &dfl->roots, board->id, &job->card);
	if (!status)
		status = gbs_check_fit(host, image->ip, &job->gbs, &job->card);
	if (!status && job->card.is_region && clocks_are_wanted(&dfl->clocks, &job->gbs))
		return bad_image(
			host,
			"%s names user clocks, which userclk cannot set for one port of several; "
			"set user_clocks = off to keep the present ones, or regions = off",
			image->ip);
	return status ? status : clocks_check(host, &dfl->clocks, image->ip, &job->gbs);
}

static int dfl_check(const struct fpgalease_host *host, void *state,
		     const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	SCOPED(job_done) struct job job = { 0 };

	return job_prepare(host, state, board, image, &job);
}

static int dfl_program(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	const struct dfl *dfl = state;
	struct doubt doubt = doubt_about(board);
	SCOPED(job_done) struct job job = { 0 };
	int status = job_prepare(host, dfl, board, image, &job);

	if (!status)
		status = ports_make_ready(host, &job.card);
	if (!status)
		status = memo_write(host, doubt.name, "");
	if (!status)
		status = clocks_set(host, &dfl->clocks, &job.card, &job.gbs);
	if (status)
		return status;
	status = ports_load(host, &job.card, job.gbs.payload);
	if (!status)
		return memo_remove(host, doubt.name);
	/*
	 * If the recovery fails too, its error replaces that of the load, since it is more serious.
	 * A region is recovered by its next load, which can have the card to itself.
	 */
	if (!job.card.is_region)
		ports_recover(host, &job.card);
	return status;
}

static int dfl_health(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board)
{
	const struct dfl *dfl = state;
	SCOPED_CARD card = { 0 };
	int status = card_find_board(host, &dfl->roots, board->id, &card);

	return status ? status : card_health(host, &card);
}

/*
 * There is no scrub(): a port's reset leaves what a tenant put in the design's on-chip memory,
 * which only a load replaces. Nor is there an environment(): OPAE selects a card by PCI address,
 * which FPGALEASE_BOARDS gives.
 */
const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { ROOT_KEYS, CLOCK_KEYS, "regions", NULL };
	static const char *const extensions[] = { "gbs", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.keys = keys,
		.extensions = extensions,
		.init = dfl_init,
		.discover = dfl_discover,
		.loaded = dfl_loaded,
		.identify = dfl_identify,
		.check = dfl_check,
		.program = dfl_program,
		.health = dfl_health,
	};

	return &plugin;
}
