/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/content.h"

#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define BLANKS " \t\r\n\v\f"
#define MAX_BLANK_BYTES (1 << 20)

/* How a file begins, without the blanks, byte-order mark and UTF-16 padding that may hide it. */
struct opening {
	char text[512];
	size_t length;
	uint64_t seen;
	bool wide, binary;
};

/* False once it has seen enough. */
static bool add_bytes(struct opening *it, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++, it->seen++) {
		unsigned char byte = bytes[i];

		if (it->seen < 3 && !it->length && byte && strchr("\xef\xbb\xbf\xfe\xff", byte)) {
			it->wide = byte >= 0xfe;
			continue;
		}
		if (byte ? !it->length && strchr(BLANKS, byte) : it->wide)
			continue;
		it->binary = byte < ' ' && (!byte || !strchr(BLANKS, byte));
		if (it->binary || it->length == sizeof(it->text) - 1)
			return false;
		it->text[it->length++] = (char)byte;
	}
	return it->length || it->seen < MAX_BLANK_BYTES;
}

static bool is_markup(const struct opening *it)
{
	return !it->binary && it->text[0] == '<' &&
	       (isalpha((unsigned char)it->text[1]) || it->text[1] == '!' || it->text[1] == '?');
}

static bool is_json(const struct opening *it)
{
	const char *first = it->text + strspn(it->text, "[{" BLANKS);

	return first > it->text && (*first == '"' || *first == '}');
}

static int refuse_page(const char *source, struct error *err)
{
	return error_raise(err, REASON_NOT_AN_IMAGE,
			   "check the file, ip_repository and ip_credentials",
			   "%s is a web page or an XML document, such as a server sends for "
			   "signing in or in place of 404",
			   source);
}

/* `extension` is what the type's images end in, which a few tools take as documents. */
static int check_opening(const struct opening *it, const char *source, const char *extension,
			 bool called_page, struct error *err)
{
	bool takes_xml = strcasecmp(extension, "xml") == 0 || strcasecmp(extension, "xcf") == 0;
	const char *what = NULL, *remedy = "put the image there";

	if (text_starts_with(it->text, "version https://git-lfs.github.com/spec/") ||
	    text_starts_with(it->text, "version https://hawser.github.com/spec/")) {
		what = "a Git LFS pointer";
		remedy = "run git lfs pull where it was checked out";
	} else if (text_starts_with(it->text, "/annex/objects/")) {
		what = "a git-annex pointer";
		remedy = "run git annex get where it was checked out";
	} else if (called_page ||
		   (is_markup(it) && (!takes_xml || strcasestr(it->text, "<html")))) {
		return refuse_page(source, err);
	} else if (is_json(it) && strcasecmp(extension, "json") != 0) {
		what = "a JSON document";
	} else if (!it->length) {
		what = "blank";
	}
	return what ? error_raise(err, REASON_NOT_AN_IMAGE, remedy, "%s is %s, not an image",
				  source, what)
		    : 0;
}

int content_check(int fd, const char *source, const char *extension, bool called_page,
		  struct error *err)
{
	struct opening opening = { 0 };
	char block[4096];
	ssize_t got;

	do
		got = TEMP_FAILURE_RETRY(pread(fd, block, sizeof(block), opening.seen));
	while (got > 0 && add_bytes(&opening, block, got));
	if (got < 0)
		return error_raise(err, REASON_REPOSITORY, "check its disk", "cannot read %s: %m",
				   source);
	return opening.binary ? 0 : check_opening(&opening, source, extension, called_page, err);
}

int content_check_not_page(const char *bytes, size_t size, const char *source, struct error *err)
{
	struct opening opening = { 0 };

	add_bytes(&opening, bytes, size);
	return is_markup(&opening) ? refuse_page(source, err) : 0;
}

int content_check_size(const struct config *config, const char *source, uint64_t size,
		       struct error *err)
{
	if (size == 0)
		return error_raise(err, REASON_NOT_AN_IMAGE, "put the image there again",
				   "%s is empty", source);
	if (size > config->max_image_size)
		return error_raise(err, REASON_NOT_AN_IMAGE,
				   "check that it is an image, or raise the limit",
				   "%s is larger than max_image_size (%" PRIu64 " bytes)", source,
				   config->max_image_size);
	return 0;
}
