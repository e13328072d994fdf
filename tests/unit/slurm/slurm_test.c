/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/gres.h"
#include "slurm/ip_choice.h"
#include "slurm/job_cgroup.h"
#include "support/unit.h"
#include "util/process.h"

#include <string.h>

static const struct {
	const char *text, *boards; /* NULL boards: refused */
} lists[] = {
	{ NULL, "" },
	{ "", "" },
	{ "gpu:a100:2(IDX:0,3),nic:1(IDX:0)", "" },
	{ "fpga_old:2,fpgas(CNT:1),myfpga:1", "" },
	{ "fpga:MCP(CNT:1)", "MCP=1 " },
	{ "fpga(CNT:2)", "=2 " },
	{ "gpu:2(IDX:0,3),fpga:MCP(CNT:1),fpga:DCP(CNT:2)", "MCP=1 DCP=2 " },
	{ "fpga:MCP:2(IDX:0,2),fpga:DCP:0(IDX:)", "MCP=2 " },
	{ "fpga:2(IDX:0-1)", "=2 " },
	{ "fpga:MCP(CNT:1),fpga:mcp(CNT:2)", "MCP=3 " },
	{ "fpga:520(CNT:1)", "520=1 " },
	{ "fpga:MCP:2(S:0,1),fpga:10K:1", "MCP=2 10K=1 " },
	{ "fpga:MCP:no_consume:2", "MCP=2 " },
	{ "fpga:no_consume:2", "=2 " },
	{ "fpga:SIM:1K", "SIM=1024 " },
	{ "shard:4(0/4,4/4),fpga:1", "=1 " },
	{ "fpga", NULL },
	{ "fpga:MCP", NULL },
	{ "fpga::1", NULL },
	{ "fpga:MCP(CNT:1", NULL },
	{ "fpga:MCP(CNT:1)x", NULL },
	{ "fpga:MCP(CNT:-1)", NULL },
	{ "fpga:MCP:K", NULL },
	{ "fpga:MCP:18446744073709551617", NULL },
	{ "fpga:A=9(CNT:1)", NULL },
	{ "fpga:A:B:1", NULL },
};

START_TEST(gres_lists)
{
	char boards[200] = "";
	struct gres gres;
	struct error err;
	int result = gres_parse(lists[_i].text, &gres, &err);

	for (size_t i = 0; result == 0 && i < gres.count; i++)
		TEXT_APPEND(boards, "%s=%u ", gres.items[i].type, gres.items[i].count);
	ck_assert_pstr_eq(result == 0 ? boards : NULL, lists[_i].boards);
	if (result < 0)
		ck_assert_ptr_nonnull(strstr(err.message, lists[_i].text));
}
END_TEST

START_TEST(gres_refuses_too_many_types)
{
	char text[2000] = "";
	struct gres gres;
	struct error err;

	for (int i = 0; i < GRES_MAX_TYPES; i++)
		TEXT_APPEND(text, "fpga:T%d:1,", i);
	ck_assert_int_eq(gres_parse(text, &gres, &err), 0);
	ck_assert_uint_eq(gres.count, GRES_MAX_TYPES);
	TEXT_APPEND(text, "fpga:more:1");
	ck_assert_int_eq(gres_parse(text, &gres, &err), -1);
}
END_TEST

#define PIN "@sha256:0123456789aB"

static const struct {
	const char *text, *for_mcp; /* NULL: refused */
} choices[] = {
	{ "GEMM", "GEMM" },
	{ "mcp:GEMM", "GEMM" },
	{ "DCP:FFT,MCP:gemm-2.1", "gemm-2.1" },
	{ "DCP:FFT", "" },
	{ "", NULL },
	{ "GEMM,FFT", NULL },
	{ "MCP:GEMM,FFT", NULL },
	{ "MCP:GEMM,", NULL },
	{ "MCP:GEMM,mcp:FFT", NULL },
	{ "MCP:", NULL },
	{ ":GEMM", NULL },
	{ "MCP:A:B", NULL },
	{ "GEMM,DCP=2", NULL },
	{ "../GEMM", NULL },
	{ "GEMM" PIN, "GEMM" PIN },
	{ "DCP:FFT" PIN ",MCP:GEMM" PIN, "GEMM" PIN },
	{ "GEMM@sha256:0123456789a", NULL },
	{ "GEMM" PIN ":X", NULL },
	{ "GEMM@md5:0123456789ab", NULL },
	{ "MCP" PIN ":GEMM", NULL },
	{ PIN, NULL },
	{ "GEMM" PIN ",FFT" PIN, NULL },
};

START_TEST(ip_choices)
{
	char ip[IP_SIZE];
	struct error err;
	int result = ip_choice_check(choices[_i].text, &err);

	if (result == 0)
		ip_choice_find(choices[_i].text, "MCP", ip);
	ck_assert_pstr_eq(result == 0 ? ip : NULL, choices[_i].for_mcp);
}
END_TEST

START_TEST(a_choice_is_never_cut_short)
{
	char text[2 * IP_CHOICE_SIZE] = "T:A";
	struct error err;

	for (int i = 0; strlen(text) < IP_CHOICE_SIZE; i++)
		TEXT_APPEND(text, ",T%d:ABCDEFGHIJKLMNOP", i);
	ck_assert_int_eq(ip_choice_check(text, &err), -1);
}
END_TEST

#define SCOPE "/system.slice/slurmstepd.scope"

static const struct {
	const char *text;
	bool v1;
	const char *job;
} cgroups[] = {
	{ "6:freezer:/slurm/uid_0/job_7\n5:devices:/slurm/uid_0/job_7/step_0\n0::/\n", true,
	  "/slurm/uid_0/job_7" },
	{ "5:cpu,devices:/slurm_n1/uid_9/job_7/step_batch/task_0", true, "/slurm_n1/uid_9/job_7" },
	{ "5:devices:/slurm/job_1/step_0/slurm/job_7/step_2\n", true,
	  "/slurm/job_1/step_0/slurm/job_7" },
	{ "0::" SCOPE "/job_7/step_extern/slurm\n", false, SCOPE "/job_7" },
	{ "0::" SCOPE "/s5K1KKYAYG5D00/step_0/user/task_0\n", false, SCOPE "/s5K1KKYAYG5D00" },
	{ "6:freezer:/slurm/uid_0/job_7/step_0\n5:devices:/system.slice/slurmd.service\n", true },
	{ "5:devices:/slurm/uid_0/job_70/step_0\n", true },
	{ "5:devices:/slurm/uid_0/job_7/step_0\n0::/\n", false },
	{ "0::" SCOPE "/job_7/step_0\n", true },
	{ "0::/step_0\n", false },
	{ "0:://step_0\n", false },
	{ "0::/../job_7/step_0\n", false },
	{ "", false },
};

START_TEST(job_cgroups)
{
	char path[PATH_MAX];
	AUTO_FCLOSE FILE *file = fmemopen((char *)cgroups[_i].text, strlen(cgroups[_i].text), "r");
	bool found = process_cgroup_parse(file, cgroups[_i].v1 ? "devices" : "", path) == 0 &&
		     job_cgroup_cut(path, 7);

	ck_assert_pstr_eq(found ? path : NULL, cgroups[_i].job);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, gres_lists, 0, COUNT_OF(lists));
	tcase_add_test(tests, gres_refuses_too_many_types);
	tcase_add_loop_test(tests, ip_choices, 0, COUNT_OF(choices));
	tcase_add_test(tests, a_choice_is_never_cut_short);
	tcase_add_loop_test(tests, job_cgroups, 0, COUNT_OF(cgroups));
}
