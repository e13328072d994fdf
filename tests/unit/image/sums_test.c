/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/sums.h"
#include "unit/image/fixture.h"

#include <string.h>

#define ABC_UPPER "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD"
#define CERTUTIL_END "CertUtil: -hashfile command completed successfully.\r\n"

/* Each lists GEMM.bin as ABC. */
static const char *const forms[] = {
	ABD "  GEMV.bin\n" ABC "  GEMM.bin\n" ABD "  xGEMM.bin\n" ABD "  GEMM.bin.old\n",
	ABC " *GEMM.bin",
	ABC " GEMM.bin\n",
	ABC "\tGEMM.bin \n",
	"\xef\xbb\xbf" ABC_UPPER " *GEMM.bin\r\n",
	ABD "  GEMV.bin\r" ABC "  GEMM.bin\r",
	"# " ABD "  GEMM.bin\n\n  " ABC "  ./GEMM.bin\n",
	ABC " *.\\GEMM.bin\n",
	"\\" ABC "  build\\\\GEMM.bin\n",
	ABC "  /srv/my images/GEMM.bin\n",
	ABD "  MCP/GEMM.bin\n" ABD "  DCP/GEMM.bin\n" ABC "  GEMM.bin\n",
	ABC "  GEMM.bin\n" ABC "  GEMM.bin\n",
	"MD5 (GEMM.bin) = 900150983cd24fb0d6963f7d28e17f72\nSHA256 (GEMM.bin) = " ABC "\n",
	"SHA2-256(GEMM.bin)= " ABC "\n",
	"SHA256(./GEMM.bin)= " ABC "\n",
	"SHA256 hash of GEMV.bin:\r\n" ABD "\r\n" CERTUTIL_END "SHA256 hash of GEMM.bin:\r\n" ABC
	"\r\n" CERTUTIL_END,
	"SHA256 hash of file C:\\my images\\GEMM.bin:\r\nba 78 16 bf 8f 01 cf ea 41 41 40 de 5d ae "
	"22 23 b0 03 61 a3 96 17 7a 9c b4 10 ff 61 f2 00 15 ad\r\n" CERTUTIL_END,
	"SHA256-Hash von GEMM.bin:\r\n" ABC "\r\n",
	"\r\nAlgorithm       Hash      Path\r\n---------       ----      ----\r\nSHA256         "
	" " ABC_UPPER "       C:\\Users\\J\xc3\xb6rg\\GEMM.bin      \r\n\r\n",
	"\r\nAlgorithm : SHA256\r\nHash      : " ABC_UPPER "\r\nPath      : C:\\ip\\GEMM.bin\r\n",
	"#TYPE Microsoft.PowerShell.Commands.FileHashInfo\r\n\"Algorithm\",\"Hash\",\"Path\"\r\n"
	"\"SHA256\",\"" ABC_UPPER "\",\"C:\\ip\\GEMM.bin\"\r\n",
	"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" ABC "  GEMM.bin\n",
};

static const char *const refused[][2] = {
	{ "", "does not list GEMM.bin; add it" },
	{ ABC "  gemm.bin\n", "does not list GEMM.bin; add it" },
	{ ABC "\n", "does not list" },
	{ "\n900150983cd24fb0d6963f7d28e17f72  GEMM.bin\n", "line 2 mentions it" },
	{ ABC ABC "  GEMM.bin\n", "line 1 mentions it" },
	{ "SHA3-256 (GEMM.bin) = " ABC "\n", "line 1 mentions it" },
	{ "# replacing " ABC "  GEMM.bin\n", "does not list" },
	{ "SHA256          " ABC_UPPER "       C:\\Users\\someone\\Doc...\r\n", "PowerShell" },
	{ ABC "  GEMM.bin\n" ABD " *GEMM.bin\n", "different digests on lines 1 and 2" },
	{ ABC "  a/GEMM.bin\n" ABD "  b/GEMM.bin\n", "different digests" },
};

static struct sums sums_of(const char *text)
{
	return (struct sums){ "SHA256SUMS", text, strlen(text) };
}

static void assert_lists(struct sums sums, const char *name, const char *sha256)
{
	struct sum sum;

	ck_assert_msg(sums_find(&sums, name, &sum, &err) == 0, "%s", err.message);
	ck_assert_str_eq(sum.sha256, sha256);
}

START_TEST(every_form_gives_the_digest)
{
	assert_lists(sums_of(forms[_i]), "GEMM.bin", ABC);
}
END_TEST

START_TEST(every_form_may_be_utf16)
{
	const char *text = forms[_i] + (forms[_i][0] == '\xef' ? 3 : 0);

	for (int big = 0; big < 2; big++) {
		char wide[2048] = "";

		wide[big] = '\xff';
		wide[!big] = '\xfe';
		for (size_t i = 0; text[i]; i++)
			wide[2 + 2 * i + big] = text[i];
		assert_lists((struct sums){ "", wide, 2 + 2 * strlen(text) }, "GEMM.bin", ABC);
	}
}
END_TEST

START_TEST(every_form_can_be_amended)
{
	struct sums sums = sums_of(forms[_i]);
	AUTO_FREE char *added = NULL;
	AUTO_FREE char *replaced = NULL;

	ck_assert_int_eq(sums_replace(&sums, "FFT.bin", &(struct sum){ ABD }, &added, &err), 0);
	sums = sums_of(added);
	assert_lists(sums, "GEMM.bin", ABC);
	ck_assert_int_eq(sums_replace(&sums, "GEMM.bin", &(struct sum){ ABD }, &replaced, &err), 0);
	assert_lists(sums_of(replaced), "GEMM.bin", ABD);
	assert_lists(sums_of(replaced), "FFT.bin", ABD);
}
END_TEST

START_TEST(what_is_not_listed_once_is_refused)
{
	struct sums sums = sums_of(refused[_i][0]);
	struct sum sum;

	ck_assert_int_eq(sums_find(&sums, "GEMM.bin", &sum, &err), -1);
	ck_assert_int_eq(err.code, FPGALEASE_BAD_IMAGE);
	ck_assert_msg(strstr(err.message, refused[_i][1]), "%s", err.message);
}
END_TEST

START_TEST(every_form_is_read_as_one_files_own)
{
	struct sums sums = sums_of(forms[_i]);
	struct sum sum;

	ck_assert_msg(sums_find_own(&sums, "GEMM.bin", &sum, &err) == 0, "%s", err.message);
	ck_assert_str_eq(sum.sha256, ABC);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_form_gives_the_digest, 0, COUNT_OF(forms));
	tcase_add_loop_test(tests, every_form_may_be_utf16, 0, COUNT_OF(forms));
	tcase_add_loop_test(tests, every_form_can_be_amended, 0, COUNT_OF(forms));
	tcase_add_loop_test(tests, every_form_is_read_as_one_files_own, 0, COUNT_OF(forms));
	tcase_add_loop_test(tests, what_is_not_listed_once_is_refused, 0, COUNT_OF(refused));
}
