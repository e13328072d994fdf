/* SPDX-License-Identifier: Apache-2.0 */
#include "support/unit.h"
#include "util/text.h"
#include "util/trust.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ENTRY(tag, permissions)                                                                    \
	{                                                                                          \
		htole16(tag), htole16(permissions), htole32(61101)                                 \
	}

START_TEST(ids_follow_the_contract)
{
	char longest[ID_SIZE + 1] = { 0 };

	ck_assert(text_is_id("a_b.c+d-0"));
	ck_assert(!text_is_id("") && !text_is_id(".a") && !text_is_id("-a") && !text_is_id("a/b"));
	ck_assert(text_is_id(memset(longest, 'a', 255)));
	ck_assert(!text_is_id(memset(longest, 'a', 256)));
}
END_TEST

START_TEST(numbers_are_read_whole_or_not_at_all)
{
	uint64_t value = 0;
	int64_t ms = 0;

	ck_assert(text_to_unsigned("010", 10, &value) && value == 10);
	ck_assert(!text_to_unsigned("11", 10, &value) && !text_to_unsigned("2x", 10, &value));
	ck_assert(!text_to_unsigned("18446744073709551616", UINT64_MAX, &value));
	ck_assert(text_to_milliseconds("1.25", &ms) && ms == 1250);
	ck_assert(text_to_milliseconds("7", &ms) && ms == 7000);
	ck_assert(!text_to_milliseconds(".", &ms) && !text_to_milliseconds("-1", &ms));
	ck_assert(!text_to_milliseconds("1e3", &ms) && !text_to_milliseconds("1.2.3", &ms));
}
END_TEST

START_TEST(strangers_text_cannot_drive_a_terminal)
{
	char text[] = "a\033[2J\n\xc2\x9b\xff \xc3\xa9 \xe2\x80\xae\xe2\x80";

	text_make_printable(text);
	ck_assert_str_eq(text, "a?[2J ??? \xc3\xa9 ?????");
}
END_TEST

START_TEST(trust_follows_links_into_open_directories)
{
	char dir[] = "/tmp/fpgalease-trust-XXXXXX";
	struct error err;

	ck_assert(mkdtemp(dir) && chdir(dir) == 0 && mkdir("d", 0755) == 0);
	ck_assert(close(creat("d/f", 0644)) == 0 && symlink("d/f", "link") == 0);
	ck_assert_int_eq(trust_check("link", "tool", &err), 0);
	ck_assert(chmod("d", 0777) == 0);
	ck_assert_int_eq(trust_check("link", "tool", &err), -1);
	ck_assert(strstr(err.message, "/d is writable by everyone"));
	ck_assert(chmod("d", 01777) == 0);
	ck_assert_int_eq(trust_check("link", "tool", &err), 0);
	ck_assert(unlink("link") == 0 && unlink("d/f") == 0 && rmdir("d") == 0 && rmdir(dir) == 0);
}
END_TEST

START_TEST(trust_sees_access_control_lists)
{
	/* The kernel's format: a version, then a tag, permissions and id for each entry. */
	const struct {
		uint32_t version;
		struct {
			uint16_t tag, permissions;
			uint32_t id;
		} entries[5];
	} acl = { htole32(2),
		  { ENTRY(ACL_USER_OBJ, 6), ENTRY(ACL_USER, 6), ENTRY(ACL_GROUP_OBJ, 4),
		    ENTRY(ACL_MASK, 6), ENTRY(ACL_OTHER, 4) } };
	char path[] = "/run/fpgalease-trust-XXXXXX";
	struct error err;

	ck_assert(close(mkstemp(path)) == 0 && chmod(path, 0664) == 0);
	ck_assert_int_eq(trust_check(path, "tool", &err), 0);
	ck_assert(setxattr(path, "system.posix_acl_access", &acl, sizeof(acl), 0) == 0);
	ck_assert_int_eq(trust_check(path, "tool", &err), -1);
	ck_assert(strstr(err.message, "access control list"));
	/* The remedy that the message gives. */
	ck_assert(chmod(path, 0644) == 0);
	ck_assert_int_eq(trust_check(path, "tool", &err), 0);
	ck_assert(unlink(path) == 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, ids_follow_the_contract);
	tcase_add_test(tests, numbers_are_read_whole_or_not_at_all);
	tcase_add_test(tests, strangers_text_cannot_drive_a_terminal);
	tcase_add_test(tests, trust_follows_links_into_open_directories);
	tcase_add_test(tests, trust_sees_access_control_lists);
}
