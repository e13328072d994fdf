/* SPDX-License-Identifier: Apache-2.0 */
/* Whether an image fits a card's shell: the driver's own tests, and one that it leaves out. */
#include "card.h"

#include "common/sysfs.h"

#include <inttypes.h>
#include <string.h>

struct shell {
	char name[SHELL_NAME_SIZE];
	char interfaces[INTERFACE_LIMIT * UUID_SIZE]; /* joined by spaces */
	uint64_t timestamp;
	bool known_by_timestamp;
	bool aws;
};

static void read_shell(const struct card *card, struct shell *ret)
{
	char text[1024], uuid[UUID_SIZE], *line, *rest = text;
	uint64_t vendor;

	*ret = (struct shell){ 0 };
	card_read(card, "rom", "VBNV", ret->name, sizeof(ret->name));
	ret->aws = sysfs_read_number(card->dir, "vendor", &vendor) == 0 && vendor == VENDOR_AMAZON;
	ret->known_by_timestamp = card_read(card, "rom", "timestamp", text, sizeof(text)) &&
				  string_to_number(text, &ret->timestamp) &&
				  !card_read(card, "rom", "uuid", text, sizeof(text));
	/* Older shells answer EINVAL. */
	sysfs_read(card->dir, "interface_uuids", text, sizeof(text));
	while ((line = strsep(&rest, "\n"))) {
		size_t used = strlen(ret->interfaces);

		if (uuid_normalize(uuid, line))
			string_format(ret->interfaces + used, sizeof(ret->interfaces) - used,
				      "%s%s", used ? " " : "", uuid);
	}
}

/*
 * Compares only the card's name. Shell and platform names both start with VENDOR_CARD_, and differ
 * after that even when they match.
 */
static bool names_other_card(const char *platform, const char *shell)
{
	const char *card = strchr(shell, '_'), *end = card ? strchr(card + 1, '_') : NULL;
	char word[SHELL_NAME_SIZE];

	return *platform && end && STRING_FORMAT(word, "%.*s", (int)(end + 1 - card), card) &&
	       !strcasestr(platform, word);
}

int card_check_fit(const struct fpgalease_host *host, const struct card *card,
		   const struct xclbin *image)
{
	const char *platform = *image->platform ? image->platform : "a platform with no name";
	struct shell shell;

	read_shell(card, &shell);
	if (image->emulation)
		return bad_image(host,
				 "the xclbin was built for emulation; build it with the target hw");
	if (image->aws != shell.aws && image->fabric)
		return bad_image(host,
				 "the image is an %s, but board %s has the shell %s; supply an %s",
				 image->aws ? "awsxclbin" : "xclbin", card->id, shell.name,
				 shell.aws ? "awsxclbin" : "xclbin");
	if (shell.aws)
		return FPGALEASE_PLUGIN_OK;

	for (size_t i = 0; image->fabric && i < image->interface_count; i++)
		if (!strstr(shell.interfaces, image->interfaces[i]))
			return bad_image(
				host,
				"the image is for interface %s (%s), but board %s has %s (%s); "
				"build it for this shell",
				image->interfaces[i], platform, card->id,
				*shell.interfaces ? shell.interfaces : "none", shell.name);
	if (shell.known_by_timestamp && image->timestamp != shell.timestamp)
		return bad_image(host,
				 "the image is for the shell of timestamp %" PRIu64
				 " (%s), but board %s has %" PRIu64
				 " (%s); build it for this shell",
				 image->timestamp, platform, card->id, shell.timestamp, shell.name);
	/* The driver would load an image with no interface id on any shell that has one. */
	if (!shell.known_by_timestamp && image->fabric && !image->interface_count &&
	    names_other_card(image->platform, shell.name))
		return bad_image(
			host, "the image is for %s, but board %s has %s; build it for this shell",
			platform, card->id, shell.name);
	return FPGALEASE_PLUGIN_OK;
}
