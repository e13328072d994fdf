/* SPDX-License-Identifier: Apache-2.0 */
/* The format is lines of "KEY VALUE"; a reader passes over keys that it does not know. */
#include "store/holders.h"

#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define MAX_FILE_SIZE (16 << 20)

static void path_of(const char *state_dir, int64_t token, char path[PATH_MAX])
{
	text_format(path, PATH_MAX, "%s/holders/%" PRId64, state_dir, token);
}

static void print_board(FILE *file, const struct board *board, const struct lease *lease)
{
	char line[NODE_LINE_SIZE];

	fprintf(file, "board %s\ntype %s\nprogrammable %d\nwanted %s\nfrozen %d\ncut-off %d\n",
		board->hardware.id, board->type, board->programmable, board->wanted,
		board->config_pinned, board->contents.cut_off);
	fprintf(file, "model %s\n", board->hardware.model);
	EACH (holding, lease->holdings)
		if (text_equal(holding->board, board->hardware.id))
			fprintf(file, "ip %s\nsha256 %s\n", holding->ip, holding->sha256);
	for (size_t i = 0; i < board->hardware.node_count; i++) {
		node_format(&board->hardware.nodes[i], line);
		fprintf(file, "node %s", line);
	}
}

static bool print_holder(FILE *file, const struct node_record *node, const struct lease *lease,
			 const struct board_list *boards)
{
	fprintf(file, "boot %s\nfile %" PRId64 "\n", node->boot_id, node->config_hash);
	fprintf(file, "container %s\nuser %s\nowner %" PRId64 "\nattempt %d\n", lease->container,
		lease->user, lease->owner, lease->attempt);
	fprintf(file, "releasing %d\nreserved %d\ntimeout %" PRId64 "\nexpires %" PRId64 "\n",
		lease->state == LEASE_RELEASING, lease->by_reserve, lease->start_timeout,
		lease->expires_ms);
	fprintf(file, "owner-name %s\ntags %s\nend-reason %d\n", lease->owner_name, lease->tags,
		lease->end_reason);
	fprintf(file, "where %s\nwhole-card %d\nimage %s\n", lease->where, lease->whole_card,
		strchr(lease->image, '\n') ? "" : lease->image);
	fprintf(file, "held %d\nstarted %" PRId64 "\nreleased-by %s\n", lease->held,
		lease->started_ms, lease->released_by);
	fprintf(file, "joined %s\n", lease->joined);
	if (lease->runner.pid)
		fprintf(file, "run %d %" PRIu64 " %d %" PRIu64 "\n", lease->runner.pid,
			lease->runner.start_time, lease->program.pid, lease->program.start_time);
	EACH (board, *boards)
		if (board->lease == lease->token)
			print_board(file, board, lease);
	for (size_t i = 0; i < lease->cgroups.count; i++) {
		const struct lease_cgroup *cgroup = &lease->cgroups.items[i];

		fprintf(file, "cgroup %d %" PRIu64 " %" PRIu64 " %s\n", cgroup->origin,
			cgroup->ref.inode, cgroup->ref.view, cgroup->ref.path);
	}
	return fflush(file) == 0 && !ferror(file);
}

int holder_write(const char *state_dir, const struct node_record *node, const struct lease *lease,
		 const struct board_list *boards, struct error *err)
{
	char dir[PATH_MAX], path[PATH_MAX], draft[PATH_MAX];
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);
	bool printed = memory && print_holder(memory, node, lease, boards);

	if (!memory || fclose(memory) != 0 || !printed || !text)
		return error_oom(err);
	TEXT_FORMAT(dir, "%s/holders", state_dir);
	TEXT_FORMAT(draft, "%s/draft", dir);
	path_of(state_dir, lease->token, path);
	if (file_make_directories(dir, 0700) == 0 &&
	    file_replace(path, text, (struct replacement){ 0600, .draft = draft }) == 0)
		return 0;
	return error_raise(err, REASON_FILE, "check that its disk has room and can be written",
			   "cannot write %s: %m", path);
}

bool holder_was_written(const char *state_dir)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/holders", state_dir);
	return access(path, F_OK) == 0;
}

int holder_remove(const char *state_dir, int64_t token, struct error *err)
{
	char path[PATH_MAX];

	path_of(state_dir, token, path);
	if (unlink(path) < 0 && errno != ENOENT)
		return error_raise(err, REASON_FILE, NULL, "cannot remove %s: %m", path);
	return 0;
}

int holder_list(const char *state_dir, struct token_list *ret, struct error *err)
{
	char path[PATH_MAX];
	uint64_t token;

	TEXT_FORMAT(path, "%s/holders", state_dir);

	AUTO_CLOSEDIR DIR *dir = opendir(path);

	if (!dir)
		return errno == ENOENT
			       ? 0
			       : error_raise(err, REASON_FILE, NULL, "cannot read %s: %m", path);
	for (struct dirent *entry; (entry = readdir(dir));) {
		if (!text_to_unsigned(entry->d_name, INT64_MAX, &token) || token == 0)
			continue;

		int64_t *added = APPEND(ret->items, ret->count);

		if (!added)
			return error_oom(err);
		*added = token;
	}
	return 0;
}

static bool read_cgroup(char *value, struct lease *lease)
{
	struct lease_cgroup *cgroup = APPEND(lease->cgroups.items, lease->cgroups.count);

	if (!cgroup)
		return false;
	cgroup->position = lease->cgroups.count;
	cgroup->origin = strtoul(value, &value, 10);
	cgroup->ref.inode = strtoull(value, &value, 10);
	cgroup->ref.view = strtoull(value, &value, 10);
	TEXT_COPY(cgroup->ref.path, value + (*value == ' '));
	return true;
}

static void read_process(char **value, struct process *ret)
{
	ret->pid = (pid_t)strtol(*value, value, 10);
	ret->start_time = strtoull(*value, value, 10);
}

static bool read_board_line(const char *key, const char *value, struct board *board)
{
	struct node node;

	if (text_equal(key, "programmable"))
		board->programmable = *value == '1';
	if (text_equal(key, "wanted"))
		TEXT_COPY(board->wanted, value);
	if (text_equal(key, "ip"))
		TEXT_COPY(board->contents.ip, value);
	if (text_equal(key, "sha256"))
		TEXT_COPY(board->contents.sha256, value);
	if (text_equal(key, "type"))
		TEXT_COPY(board->type, value);
	if (text_equal(key, "model"))
		TEXT_COPY(board->hardware.model, value);
	if (text_equal(key, "frozen"))
		board->config_pinned = *value == '1';
	if (text_equal(key, "cut-off"))
		board->contents.cut_off = *value == '1';
	return !text_equal(key, "node") || !node_parse(value, strlen(value), &node) ||
	       hardware_add_node(&board->hardware, &node);
}

static bool read_line(const char *key, char *value, struct lease *lease, struct board_list *boards)
{
	if (text_equal(key, "cgroup"))
		return read_cgroup(value, lease);
	if (text_equal(key, "board")) {
		struct board *board = APPEND(boards->items, boards->count);

		if (board)
			TEXT_COPY(board->hardware.id, value);
		return board != NULL;
	}
	if (text_equal(key, "run")) {
		read_process(&value, &lease->runner);
		read_process(&value, &lease->program);
	}
	if (text_equal(key, "releasing") && *value == '1')
		lease->state = LEASE_RELEASING;
	if (text_equal(key, "held"))
		lease->held = *value == '1';
	if (text_equal(key, "started"))
		lease->started_ms = strtoll(value, NULL, 10);
	if (text_equal(key, "joined"))
		TEXT_COPY(lease->joined, value);
	if (text_equal(key, "released-by"))
		TEXT_COPY(lease->released_by, value);
	if (text_equal(key, "reserved"))
		lease->by_reserve = *value == '1';
	if (text_equal(key, "timeout"))
		lease->start_timeout = strtoll(value, NULL, 10);
	if (text_equal(key, "expires"))
		lease->expires_ms = strtoll(value, NULL, 10);
	if (text_equal(key, "container"))
		TEXT_COPY(lease->container, value);
	if (text_equal(key, "user"))
		TEXT_COPY(lease->user, value);
	if (text_equal(key, "owner"))
		lease->owner = strtoll(value, NULL, 10);
	if (text_equal(key, "owner-name"))
		TEXT_COPY(lease->owner_name, value);
	if (text_equal(key, "where"))
		TEXT_COPY(lease->where, value);
	if (text_equal(key, "whole-card"))
		lease->whole_card = *value == '1';
	if (text_equal(key, "image"))
		TEXT_COPY(lease->image, value);
	if (text_equal(key, "tags"))
		TEXT_COPY(lease->tags, value);
	if (text_equal(key, "end-reason") && strtoul(value, NULL, 10) < END_REASON_COUNT)
		lease->end_reason = strtoul(value, NULL, 10);
	if (text_equal(key, "attempt"))
		lease->attempt = (int)strtol(value, NULL, 10);
	return !boards->count || read_board_line(key, value, &boards->items[boards->count - 1]);
}

int holder_read(const char *state_dir, const struct node_record *node, int64_t token,
		struct lease *lease, struct board_list *boards, struct error *err)
{
	AUTO_FREE char *text = NULL;
	char path[PATH_MAX];
	bool this_boot = false, this_file = true;

	path_of(state_dir, token, path);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		return 1;
	if (fd < 0 || file_read_all(fd, MAX_FILE_SIZE, &text) < 0)
		return error_raise(err, REASON_FILE, NULL, "cannot read %s: %m", path);
	lease->token = token;
	lease->state = LEASE_RUNNING;
	for (char *rest = text, *value; (value = strsep(&rest, "\n"));) {
		const char *key = strsep(&value, " ");

		if (value && text_equal(key, "boot"))
			this_boot = text_equal(value, node->boot_id);
		else if (value && text_equal(key, "file"))
			this_file = strtoll(value, NULL, 10) == node->config_hash;
		else if (value && !read_line(key, value, lease, boards))
			return error_oom(err);
	}
	EACH (board, *boards)
		board->config_pinned |= !this_file;
	return this_boot && text_is_id(lease->container) ? 0 : 1;
}
