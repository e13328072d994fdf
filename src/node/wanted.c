/* SPDX-License-Identifier: Apache-2.0 */
#include "node/wanted.h"

#include "image/image.h"

struct image_name wanted_image(const char *wanted)
{
	struct image_name name;
	struct error ignored;

	if (image_name_parse(wanted, name.ip, name.sha256, &ignored) < 0)
		return (struct image_name){ 0 };
	return name;
}

int wanted_parse(const char *text, char wanted[WANTED_SIZE], struct error *err)
{
	struct image_name name;

	if (image_name_parse(text, name.ip, name.sha256, err) < 0)
		return -1;
	text_format(wanted, WANTED_SIZE, "%s%s%s", name.ip, *name.sha256 ? "@sha256:" : "",
		    name.sha256);
	return 0;
}
