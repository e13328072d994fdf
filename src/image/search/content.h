/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Files that turn up under an image's name and are plainly something else. Not every plugin reads
 * its images, so these are refused for all of them.
 */
#pragma once

#include "config/config.h"

/*
 * Fails with FPGALEASE_BAD_IMAGE for a pointer of Git LFS or git-annex, a web page, an error
 * document or blank text. `called_page`: its server said that it is a page, so any text is one.
 */
int content_check(int fd, const char *source, const char *extension, bool called_page,
		  struct error *err);
/* The same for a small file that is no image, of which only a web page is refused. */
int content_check_not_page(const char *bytes, size_t size, const char *source, struct error *err);
/* Refuses an empty image, and one past max_image_size. */
int content_check_size(const struct config *config, const char *source, uint64_t size,
		       struct error *err);
