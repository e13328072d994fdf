/* SPDX-License-Identifier: Apache-2.0 */
/* The input is what the `loaded` command prints, and its beginning the key `extension`. */
#include "support/fuzz.h"
#include "unit/plugins/fake_host.h"

#include <assert.h>
#include <string.h>

#define WHITESPACE " \t\r\n\v\f"

static const char *printed;

static int print(IGNORED struct fake_host *fake, IGNORED const char *const argv[],
		 IGNORED const char *const env[], const char **output, IGNORED const char **errors)
{
	*output = printed;
	return 0;
}

/* The identity and the digest are all that was printed, but for a byte-order mark and blanks. */
static void try_output(const char *text)
{
	static void *state; /* a plugin never frees it */
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	const struct fpgalease_plugin *plugin = fpgalease_plugin();

	fake_set(fake, "program", "/bin/load {image}");
	fake_set(fake, "loaded", "/bin/show {board}");
	if (!state && plugin->init(&fake->host, &state))
		abort();
	fake->tool = print;
	printed = text;

	int status = plugin->loaded(&fake->host, state, &(struct fpgalease_board){ .id = "A" });
	const char *identity = fake_fact(fake, "identity"), *digest = fake_fact(fake, "sha256");

	if (status) {
		assert(!identity && *fake->message);
		return;
	}
	text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	text += strspn(text, WHITESPACE);
	if (identity) {
		size_t length = strlen(identity);

		assert(length && strncmp(text, identity, length) == 0);
		assert(!strpbrk(identity, "\r\n") && !strchr(WHITESPACE, identity[length - 1]));
		text += length;
	}
	if (digest) {
		text += strspn(text, " \t");
		assert(identity && strlen(digest) == 64 && strncasecmp(text, digest, 64) == 0);
		text += 64;
	}
	assert(!text[strspn(text, WHITESPACE)]);
}

/* An extension ends the name of a file in the cache. */
static void try_extensions(const char *text)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();

	fake_set(fake, "extension", fake_text(fake, "%.*s", FAKE_LIMIT, text));
	/* It reads them, and then misses `program`. */
	if (fpgalease_plugin()->init(&fake->host, &fake->state) != FPGALEASE_PLUGIN_BAD_SETTING)
		abort();
	for (const struct fake_pair *fact = fake->facts; fact->name; fact++)
		assert(*fact->value && strlen(fact->value) <= 15 && !strpbrk(fact->value, "/, \n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_MEMORY char *text = strndup((const char *)data, size);

	try_output(text);
	try_extensions(text);
	return 0;
}
