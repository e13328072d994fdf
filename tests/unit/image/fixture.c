/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/image/fixture.h"

#include "util/file.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

struct config config;
struct image_query query;
struct error err;

static char top[64], state[PATH_MAX], repository[PATH_MAX];

static void set_up(void)
{
	static char *repositories[] = { repository }, *names[] = { "bin", "bit" };
	static struct text_list extensions = { names, COUNT_OF(names) };
	static struct type_config type = { .name = "MCP" };

	TEXT_COPY(top, "/tmp/fpgalease-ip-XXXXXX");
	ck_assert(mkdtemp(top) && chmod(top, 0755) == 0 && chdir(top) == 0);
	ck_assert_int_eq(mkdir("repo", 0755), 0);
	TEXT_FORMAT(state, "%s/state", top);
	TEXT_FORMAT(repository, "%s/repo", top);
	config = (struct config){
		.state_dir = state,
		.ip_repository = { repositories, 1 },
		.ip_stall_timeout_ms = 60000,
		.cache_ttl_ms = 600000,
		.cache_size = 1 << 30,
		.max_image_size = 1 << 30,
		.types = &type,
		.type_count = 1,
	};
	query = (struct image_query){ .type = &type, .extensions = &extensions, .ip = "GEMM" };
}

static int remove_one(const char *path, UNUSED const struct stat *st, UNUSED int kind,
		      UNUSED struct FTW *walk)
{
	return remove(path);
}

static void tear_down(void)
{
	ck_assert_int_eq(nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void add_fixture(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
}

void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	ck_assert_msg(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

struct image get(const char *ip)
{
	struct image image;

	query.ip = ip;
	ck_assert_msg(image_get(&config, &query, NULL, &image, &err) == 0, "%s", err.message);
	return image;
}

void assert_holds(const char *path, const char *text)
{
	char found[1024];

	ck_assert_int_ge(file_read_small(path, found, sizeof(found)), 0);
	ck_assert_str_eq(found, text);
}

void assert_get_fails(enum fpgalease_code code, const char *words)
{
	struct image image;

	ck_assert_int_eq(image_get(&config, &query, NULL, &image, &err), -1);
	ck_assert_msg(err.code == code && strstr(err.message, words), "%d: %s", err.code,
		      err.message);
}

size_t count_files(const char *directory)
{
	AUTO_CLOSEDIR DIR *dir = opendir(directory);
	size_t count = 0;

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		count += entry->d_name[0] != '.';
	return count;
}
