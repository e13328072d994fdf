/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/image/fixture.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define CACHE "state/cache/v1/"

static int peek(void)
{
	struct image image = { .pin = -1 };
	int result = image_peek(&config, &query, NULL, &image, &err);

	image_release(&image);
	return result;
}

static void use(const char *ip)
{
	struct image image = get(ip);

	image_release(&image);
}

static void edit_unseen(const char *path, const char *text)
{
	struct stat st;

	ck_assert_int_eq(stat(path, &st), 0);
	put(path, text);
	ck_assert_int_eq(
		utimensat(AT_FDCWD, path, (struct timespec[]){ st.st_atim, st.st_mtim }, 0), 0);
}

START_TEST(an_image_is_copied_once)
{
	struct stat st;

	ck_assert_int_eq(peek(), -1);
	ck_assert_int_eq(err.code, FPGALEASE_UNAVAILABLE);
	put("repo/GEMM.bin", "abc");
	ck_assert_int_eq(peek(), 1);

	struct image image = get("GEMM");

	ck_assert(image.fetched && !image.from_user && image.size == 3);
	ck_assert_str_eq(image.ip, "GEMM");
	ck_assert_str_eq(image.sha256, ABC);
	ck_assert_ptr_nonnull(strstr(image.path, CACHE "images/" ABC ".bin"));
	ck_assert(stat(image.path, &st) == 0 && (st.st_mode & 077) == 0);
	ck_assert_int_eq(peek(), 0);
	ck_assert(!get("GEMM").fetched);
	ck_assert_uint_eq(count_files(CACHE "work"), 0);
}
END_TEST

START_TEST(the_type_comes_before_the_extension)
{
	put("repo/GEMM.bit", "second extension");
	assert_holds(get("GEMM").path, "second extension");
	put("repo/GEMM.bin", "first extension");
	assert_holds(get("GEMM").path, "first extension");
	ck_assert(mkdir("repo/mCp", 0755) == 0 && mkdir("repo/DCP", 0755) == 0);
	put("repo/DCP/GEMM.bin", "another type's");
	put("repo/mCp/GEMM.bit", "the type's");
	assert_holds(get("GEMM").path, "the type's");
}
END_TEST

START_TEST(an_edit_in_place_is_noticed)
{
	put("repo/GEMM.bin", "abc");

	struct image before = get("GEMM");

	edit_unseen("repo/GEMM.bin", "abd");
	assert_holds(before.path, "abc");
	ck_assert_int_eq(peek(), 1);
	ck_assert_str_eq(get("GEMM").sha256, ABD);
}
END_TEST

START_TEST(an_altered_cached_image_is_fetched_afresh)
{
	put("repo/GEMM.bin", "abc");
	use("GEMM");
	edit_unseen(CACHE "images/" ABC ".bin", "abd");
	ck_assert_int_eq(peek(), 1);

	struct image image = get("GEMM");

	ck_assert(image.fetched);
	assert_holds(image.path, "abc");
}
END_TEST

START_TEST(new_sums_bind_without_another_copy)
{
	put("repo/GEMM.bin", "abc");
	use("GEMM");
	put("repo/SHA256SUMS", ABD "  GEMM.bin\n");
	ck_assert_int_eq(peek(), 1);
	assert_get_fails(FPGALEASE_BAD_IMAGE, "wrong checksum");
	edit_unseen("repo/SHA256SUMS", ABC "  GEMM.bin\n");
	ck_assert(!get("GEMM").fetched);
	edit_unseen("repo/SHA256SUMS", ABC "  GEMV.bin\n");
	assert_get_fails(FPGALEASE_BAD_IMAGE, "does not list GEMM.bin");
	ck_assert(unlink("repo/SHA256SUMS") == 0 && symlink("gone", "repo/SHA256SUMS") == 0);
	assert_get_fails(FPGALEASE_BAD_IMAGE, "link to nothing");
	ck_assert_uint_eq(count_files(CACHE "work"), 0);
}
END_TEST

START_TEST(what_is_no_image_is_refused)
{
	ck_assert(mkfifo("repo/fifo.bin", 0644) == 0 && symlink("/dev/zero", "repo/zero.bin") == 0);
	put("repo/empty.bin", "");
	put("repo/large.bin", "12345");
	config.max_image_size = 4;

	const char *const cases[][2] = { { "fifo", "not a regular file" },
					 { "zero", "not a regular file" },
					 { "empty", "is empty" },
					 { "large", "max_image_size" } };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		query.ip = cases[i][0];
		ck_assert_int_eq(peek(), -1);
		assert_get_fails(FPGALEASE_BAD_IMAGE, cases[i][1]);
	}
	query.ip = "../repo/large";
	assert_get_fails(FPGALEASE_USAGE, "not an IP id");
}
END_TEST

START_TEST(eviction_takes_the_oldest_that_is_not_pinned)
{
	uint64_t images, bytes;

	config.cache_size = 9;
	put("repo/A.bin", "aaa");
	put("repo/B.bin", "bbb");
	put("repo/C.bin", "ccc");
	put("repo/D.bin", "ddd");

	struct image pinned = get("A");

	use("B");
	use("C");
	use("B");
	use("D");
	assert_holds(pinned.path, "aaa");
	ck_assert_int_eq(image_cache_usage(&config, &images, &bytes, &err), 0);
	ck_assert(images == 3 && bytes == 9);
	/* The file and the name of each cached image, and the digest last seen for each IP. */
	ck_assert_uint_eq(count_files(CACHE "records"), 2 * 3 + 4);
	ck_assert(!get("B").fetched);
	ck_assert(get("C").fetched);
}
END_TEST

START_TEST(a_users_file_is_read_with_their_rights)
{
	gid_t groups[] = { 54321, 54322 };
	struct account user = { "tenant", 54321, 54321, groups, 2 };

	put("mine", "abc");
	query.file = "mine";
	query.reader = &user;
	query.ip = NULL;
	assert_get_fails(FPGALEASE_BAD_IMAGE, "end it in one of .bin, .bit");
	put("mine.BIT", "abc");
	query.file = "mine.BIT";
	ck_assert(chown("mine.BIT", 0, 54322) == 0 && chmod("mine.BIT", 0640) == 0);

	struct image image = get(NULL);

	ck_assert(image.from_user && strstr(image.path, ".bit"));
	ck_assert_str_eq(image.ip, "user:ba7816bf8f01");
	ck_assert_int_eq(peek(), 0);
	/* That it is cached gives no right to it. */
	user.group_count = 1;
	ck_assert_int_eq(peek(), -1);
	assert_get_fails(FPGALEASE_REFUSED, "user tenant cannot read");
	ck_assert_int_eq(geteuid(), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	add_fixture(tests);
	tcase_add_test(tests, an_image_is_copied_once);
	tcase_add_test(tests, the_type_comes_before_the_extension);
	tcase_add_test(tests, an_edit_in_place_is_noticed);
	tcase_add_test(tests, an_altered_cached_image_is_fetched_afresh);
	tcase_add_test(tests, new_sums_bind_without_another_copy);
	tcase_add_test(tests, what_is_no_image_is_refused);
	tcase_add_test(tests, eviction_takes_the_oldest_that_is_not_pinned);
	tcase_add_test(tests, a_users_file_is_read_with_their_rights);
}
