/* SPDX-License-Identifier: Apache-2.0 */
/* The input is read as a config.json, and its lines as a command line. */
#include "oci/invocation.h"
#include "oci/name.h"
#include "support/fuzz.h"
#include "unit/oci/sample.h"

#include <string.h>

static bool edit_text(const char *text, size_t size, json_object **spec, struct wish *wish)
{
	struct error err;

	return document_parse("spec", text, size, spec, &err) == 0 &&
	       spec_check(*spec, &err) == 0 && spec_read_wish(*spec, true, wish, &err) == 0 &&
	       sample_edit(*spec, &err) == 0;
}

/* What was written can be read, has the hook, asks for the same, and is a fixed point. */
static void try_spec(const char *text, size_t size)
{
	CLEANUP(wish_done) struct wish first = { 0 }, second = { 0 };
	AUTO_JSON json_object *spec = NULL, *again = NULL;

	if (!edit_text(text, size, &spec, &first))
		return;

	const char *written = document_text(spec);

	if (!spec_may_name_boards(spec) || !edit_text(written, strlen(written), &again, &second) ||
	    !second.wrapped || !text_equal(first.request, second.request) ||
	    !text_equal(written, document_text(again)))
		abort();
}

static void try_command_line(char *text)
{
	char *argv[65] = { "fpgalease-runtime" }, name[ID_SIZE];
	struct invocation call;
	int argc = 1;

	while (text && argc < 64)
		argv[argc++] = strsep(&text, "\n");
	invocation_parse(argc, argv, &call);
	if (call.resources) {
		const char *word = argv[call.resources_at];

		if (call.resources < word || call.resources > word + strlen(word))
			abort();
	}
	name_lease(call.root ? call.root : "", call.id ? call.id : "", name);
	if (!text_is_id(name))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = calloc(size + 1, 1);

	memcpy(text, data, size);
	try_spec(text, size);
	try_command_line(text);
	return 0;
}
