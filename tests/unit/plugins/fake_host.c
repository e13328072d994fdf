/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/plugins/fake_host.h"

#include "common/words.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))
#define APPEND_TEXT(array, ...)                                                                    \
	string_format((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)
/* Formats the variable arguments of the function that uses it. */
#define FORMAT_ARGUMENTS(array, format)                                                            \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(array, sizeof(array), format, arguments);                                \
		va_end(arguments);                                                                 \
	} while (0)

static _Noreturn void give_up(const char *condition)
{
	fprintf(stderr, "the stand-in host needs %s (%m)\n", condition);
	abort();
}

static struct fake_host *fake_of(const struct fpgalease_host *host)
{
	return (struct fake_host *)host;
}

static const char *keep(struct fake_host *fake, const char *text)
{
	if (!text)
		return NULL;
	fake->kept = reallocarray(fake->kept, fake->kept_count + 1, sizeof(*fake->kept));
	REQUIRE(fake->kept);
	return fake->kept[fake->kept_count++] = strdup(text);
}

const char *fake_text(struct fake_host *fake, const char *format, ...)
{
	char text[16384];

	FORMAT_ARGUMENTS(text, format);
	return keep(fake, text);
}

static void put(struct fake_host *fake, struct fake_pair *pairs, const char *name,
		const char *value)
{
	size_t used = 0;

	while (used < FAKE_LIMIT && pairs[used].name)
		used++;
	REQUIRE(used < FAKE_LIMIT);
	pairs[used] = (struct fake_pair){ keep(fake, name), keep(fake, value) };
}

static const char *latest(const struct fake_pair *pairs, const char *name)
{
	for (size_t i = FAKE_LIMIT; i-- > 0;)
		if (pairs[i].name && strcmp(pairs[i].name, name) == 0)
			return pairs[i].value;
	return NULL;
}

static const char *on_setting(const struct fpgalease_host *host, const char *key)
{
	return latest(fake_of(host)->settings, key);
}

FORMATS(3)
static int on_bad_setting(const struct fpgalease_host *host, const char *key, const char *format,
			  ...)
{
	char reason[900];

	FORMAT_ARGUMENTS(reason, format);
	STRING_FORMAT(fake_of(host)->message, "%s: %s", key, reason);
	return FPGALEASE_PLUGIN_BAD_SETTING;
}

FORMATS(3)
static int on_fail(const struct fpgalease_host *host, int status, const char *format, ...)
{
	FORMAT_ARGUMENTS(fake_of(host)->message, format);
	return status;
}

FORMATS(3)
static void on_log(const struct fpgalease_host *host, IGNORED int priority, const char *format, ...)
{
	char line[1024];

	FORMAT_ARGUMENTS(line, format);
	APPEND_TEXT(fake_of(host)->log, "%s\n", line);
}

static void on_progress(IGNORED const struct fpgalease_host *host, uint64_t done, uint64_t total)
{
	REQUIRE(!total || done <= total);
}

static bool on_cancelled(const struct fpgalease_host *host)
{
	return fake_of(host)->cancelled;
}

static int on_run(const struct fpgalease_host *host, const char *const argv[],
		  const char *const env[], const char **output, const char **errors)
{
	struct fake_host *fake = fake_of(host);
	const char *said = "", *complained = "";

	for (size_t i = 0; argv[i]; i++)
		APPEND_TEXT(fake->runs, "%s%c", argv[i], argv[i + 1] ? ' ' : '\n');

	int status = fake->tool ? fake->tool(fake, argv, env, &said, &complained) : -1;
	if (status)
		STRING_FORMAT(fake->message, "%s ended with %d: %s", argv[0], status,
			      *complained ? complained : said);
	if (output)
		*output = said;
	if (errors)
		*errors = complained;
	return status;
}

static bool on_trusted(const struct fpgalease_host *host, const char *path)
{
	return !fake_of(host)->untrusted && access(path, F_OK) == 0;
}

static void on_add_board(const struct fpgalease_host *host, const char *id, const char *model,
			 int numa_node, const char *handle)
{
	static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				      "0123456789_.+-:/@";
	struct fake_host *fake = fake_of(host);

	REQUIRE(fake->board_count < FAKE_LIMIT);
	REQUIRE(*id && strlen(id) <= 127 && !id[strspn(id, allowed)]);
	REQUIRE(!handle || strlen(handle) <= 255);
	for (size_t i = 0; i < fake->board_count; i++)
		REQUIRE(strcmp(fake->boards[i].board.id, id) != 0);

	struct fake_board *added = &fake->boards[fake->board_count++];
	*added = (struct fake_board){
		.board = { keep(fake, id), keep(fake, handle ? handle : ""), added->nodes },
		.model = keep(fake, model),
		.numa_node = numa_node,
	};
}

static void on_add_node(const struct fpgalease_host *host, char kind, unsigned int major,
			unsigned int minor, enum fpgalease_node_role role, const char *path)
{
	struct fake_host *fake = fake_of(host);

	REQUIRE(fake->board_count);

	struct fake_board *last = &fake->boards[fake->board_count - 1];
	REQUIRE(last->board.node_count < FAKE_LIMIT);
	last->nodes[last->board.node_count++] =
		(struct fpgalease_node){ kind, major, minor, role, keep(fake, path) };
}

static void on_report(const struct fpgalease_host *host, const char *fact, const char *value)
{
	REQUIRE(strlen(value) <= 255);
	put(fake_of(host), fake_of(host)->facts, fact, value);
}

static void on_set_env(const struct fpgalease_host *host, const char *name, const char *value)
{
	put(fake_of(host), fake_of(host)->env, name, value);
}

struct fake_host *fake_host_new_bare(void)
{
	struct fake_host *fake = calloc(1, sizeof(*fake));

	REQUIRE(fake);
	fake->host = (struct fpgalease_host){
		.size = sizeof(fake->host),
		.setting = on_setting,
		.bad_setting = on_bad_setting,
		.fail = on_fail,
		.log = on_log,
		.progress = on_progress,
		.cancelled = on_cancelled,
		.run = on_run,
		.trusted = on_trusted,
		.add_board = on_add_board,
		.add_node = on_add_node,
		.report = on_report,
		.set_env = on_set_env,
	};
	return fake;
}

struct fake_host *fake_host_new(void)
{
	struct fake_host *fake = fake_host_new_bare();
	char root[] = "/tmp/fpgalease-plugin-XXXXXX";

	REQUIRE(mkdtemp(root));
	fake->root = keep(fake, root);
	fake->host.type = "TEST";
	fake->host.state_dir = fake_path(fake, "state");
	REQUIRE(mkdir(fake->host.state_dir, 0700) == 0);
	fake_set(fake, "sysfs_root", fake_path(fake, "sys"));
	fake_set(fake, "dev_root", fake_path(fake, "dev"));
	return fake;
}

void fake_host_free(struct fake_host **fake)
{
	if ((*fake)->root)
		fake_remove(*fake, "");
	for (size_t i = 0; i < (*fake)->kept_count; i++)
		free((*fake)->kept[i]);
	free((*fake)->kept);
	free((*fake)->state);
	free(*fake);
}

void fake_forget(struct fake_host *fake)
{
	fake->board_count = 0;
	fake->message[0] = fake->log[0] = fake->runs[0] = '\0';
	memset(fake->facts, 0, sizeof(fake->facts));
	memset(fake->env, 0, sizeof(fake->env));
}

void fake_set(struct fake_host *fake, const char *key, const char *value)
{
	put(fake, fake->settings, key, value);
}

const char *fake_fact(const struct fake_host *fake, const char *fact)
{
	return latest(fake->facts, fact);
}

const char *fake_env(const struct fake_host *fake, const char *name)
{
	return latest(fake->env, name);
}

const char *fake_nodes(struct fake_host *fake, size_t board)
{
	static const char *const roles[] = { "tenant", "programming", "management", "shared" };
	const char *dev = fake_text(fake, "%s/dev/", fake->root);
	char text[4096] = "";

	REQUIRE(board < fake->board_count);
	for (size_t i = 0; i < fake->boards[board].board.node_count; i++) {
		const struct fpgalease_node *node = &fake->boards[board].nodes[i];
		const char *path = node->path ? node->path : "-";

		APPEND_TEXT(text, "%s%s %u:%u %s", i ? ", " : "", roles[node->role], node->major,
			    node->minor, string_after(path, dev) ?: path);
	}
	return keep(fake, text);
}

const char *fake_path(struct fake_host *fake, const char *path)
{
	char full[PATH_MAX];

	REQUIRE(fake->root && STRING_FORMAT(full, "%s/%s", fake->root, path));
	for (char *slash = full + strlen(fake->root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		REQUIRE(mkdir(full, 0755) == 0 || errno == EEXIST);
		*slash = '/';
	}
	return keep(fake, full);
}

const char *fake_write_bytes(struct fake_host *fake, const char *path, const void *data,
			     size_t size)
{
	const char *full = fake_path(fake, path);
	SCOPED_FD int fd = open(full, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	return full;
}

const char *fake_write(struct fake_host *fake, const char *path, const char *text)
{
	return fake_write_bytes(fake, path, text, strlen(text));
}

const char *fake_link(struct fake_host *fake, const char *path, const char *target)
{
	const char *full = fake_path(fake, path);

	unlink(full);
	REQUIRE(symlink(fake_path(fake, target), full) == 0);
	return full;
}

const char *fake_mknod(struct fake_host *fake, const char *path, unsigned int major,
		       unsigned int minor)
{
	const char *full = fake_path(fake, path);

	unlink(full);
	REQUIRE(mknod(full, S_IFCHR | 0600, makedev(major, minor)) == 0);
	return full;
}

const char *fake_read(struct fake_host *fake, const char *path)
{
	SCOPED_FD int fd = open(fake_text(fake, "%s/%s", fake->root, path), O_RDONLY | O_CLOEXEC);
	char text[16384] = "";

	return fd >= 0 && read(fd, text, sizeof(text) - 1) >= 0 ? keep(fake, text) : NULL;
}

static int remove_one(const char *path, IGNORED const struct stat *st, IGNORED int kind,
		      IGNORED struct FTW *where)
{
	return remove(path);
}

void fake_remove(struct fake_host *fake, const char *path)
{
	REQUIRE(fake->root);
	REQUIRE(nftw(fake_text(fake, "%s/%s", fake->root, path), remove_one, 16,
		     FTW_DEPTH | FTW_PHYS) == 0);
}

int fake_identify(struct fake_host *fake, const struct fpgalease_plugin *plugin, const void *data,
		  size_t size)
{
	SCOPED_FD int fd = memfd_create("image", MFD_CLOEXEC);

	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	return plugin->identify(&fake->host, fake_text(fake, "/proc/self/fd/%d", fd));
}
