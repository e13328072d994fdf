/* SPDX-License-Identifier: Apache-2.0 */
/* What programs and plugins built against 0.1.0 rely on. A break of any of it fails to compile. */
#include <fpgalease/fpgalease.h>
#include <fpgalease/plugin.h>

#define SAME(now, then) _Static_assert((now) == (then), #now " has changed")
#define FUNCTION(name, ...) SAME(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__), 1)
/* `then` has the fields of 0.1.0, in their order. */
#define FIELD(name, field)                                                                         \
	SAME(offsetof(struct fpgalease_##name, field), offsetof(struct then_##name, field));       \
	FUNCTION(((struct fpgalease_##name *)0)->field,                                            \
		 __typeof__(((struct then_##name *)0)->field))

SAME(FPGALEASE_PLUGIN_ABI, 1);
SAME(FPGALEASE_OK, 0);
SAME(FPGALEASE_USAGE, 1);
SAME(FPGALEASE_BAD_IMAGE, 2);
SAME(FPGALEASE_UNAVAILABLE, 3);
SAME(FPGALEASE_VENDOR, 4);
SAME(FPGALEASE_FENCE, 5);
SAME(FPGALEASE_INTERNAL, 6);
SAME(FPGALEASE_IO, 7);
SAME(FPGALEASE_BUSY, 8);
SAME(FPGALEASE_REFUSED, 9);
SAME(FPGALEASE_STALE, 10);
SAME(FPGALEASE_CONFIG, 11);
SAME(FPGALEASE_CANCELLED, 12);
SAME(FPGALEASE_NOT_EXECUTABLE, 13);
SAME(FPGALEASE_NOT_FOUND, 14);
SAME(FPGALEASE_PLUGIN_OK, 0);
SAME(FPGALEASE_PLUGIN_UNSUPPORTED, 1);
SAME(FPGALEASE_PLUGIN_FAILED, 2);
SAME(FPGALEASE_PLUGIN_BAD_IMAGE, 3);
SAME(FPGALEASE_PLUGIN_BAD_SETTING, 4);
SAME(FPGALEASE_NODE_TENANT, 0);
SAME(FPGALEASE_NODE_PROGRAMMING, 1);
SAME(FPGALEASE_NODE_MANAGEMENT, 2);
SAME(FPGALEASE_NODE_SHARED, 3);
SAME(FPGALEASE_PLUGIN_ANY_DEVICE, 1);
SAME(FPGALEASE_PLUGIN_TENANT_PROGRAMS, 2);
SAME(FPGALEASE_PLUGIN_WIPES_MEMORY, 4);

FUNCTION(fpgalease_version, const char *(void));
FUNCTION(fpgalease_code_name, const char *(enum fpgalease_code));
FUNCTION(fpgalease_exit_status, int(enum fpgalease_code));
FUNCTION(fpgalease_new, struct fpgalease *(const char *));
FUNCTION(fpgalease_free, void(struct fpgalease *));
FUNCTION(fpgalease_set_log, void(struct fpgalease *, fpgalease_log_fn, void *));
FUNCTION(fpgalease_set_progress, void(struct fpgalease *, fpgalease_progress_fn, void *));
FUNCTION(fpgalease_cancel, void(struct fpgalease *));
FUNCTION(fpgalease_error_message, const char *(const struct fpgalease *));
FUNCTION(fpgalease_retry_after, double(const struct fpgalease *));
FUNCTION(fpgalease_request_new, struct fpgalease_request *(void));
FUNCTION(fpgalease_request_free, void(struct fpgalease_request *));
FUNCTION(fpgalease_request_add, void(struct fpgalease_request *, const char *, const char *));
FUNCTION(fpgalease_reserve,
	 enum fpgalease_code(struct fpgalease *, const struct fpgalease_request *,
			     struct fpgalease_result **));
FUNCTION(fpgalease_pre_start,
	 enum fpgalease_code(struct fpgalease *, const struct fpgalease_request *,
			     struct fpgalease_result **));
FUNCTION(fpgalease_reacquire,
	 enum fpgalease_code(struct fpgalease *, const struct fpgalease_request *,
			     struct fpgalease_result **));
FUNCTION(fpgalease_post_complete,
	 enum fpgalease_code(struct fpgalease *, const struct fpgalease_request *,
			     struct fpgalease_result **));
FUNCTION(fpgalease_command,
	 enum fpgalease_code(struct fpgalease *, const char *, const struct fpgalease_request *,
			     struct fpgalease_result **));
FUNCTION(fpgalease_enter, enum fpgalease_code(struct fpgalease *, const struct fpgalease_request *,
					      struct fpgalease_result **));
FUNCTION(fpgalease_exec,
	 enum fpgalease_code(struct fpgalease *, const struct fpgalease_request *, char *const[]));
FUNCTION(fpgalease_result_free, void(struct fpgalease_result *));
FUNCTION(fpgalease_result_field,
	 const struct fpgalease_result *(const struct fpgalease_result *, const char *));
FUNCTION(fpgalease_result_count, size_t(const struct fpgalease_result *));
FUNCTION(fpgalease_result_item,
	 const struct fpgalease_result *(const struct fpgalease_result *, size_t));
FUNCTION(fpgalease_result_name, const char *(const struct fpgalease_result *, size_t));
FUNCTION(fpgalease_result_text, const char *(const struct fpgalease_result *, const char *));
FUNCTION(fpgalease_result_number, double(const struct fpgalease_result *, const char *));
FUNCTION(fpgalease_result_json, const char *(const struct fpgalease_result *));
FUNCTION(*(fpgalease_log_fn)0, void(void *, int, const char *));
FUNCTION(*(fpgalease_progress_fn)0, void(void *, const char *, const char *, uint64_t, uint64_t));

struct then_node {
	char kind;
	unsigned int major, minor;
	enum fpgalease_node_role role;
	const char *path;
};
FIELD(node, kind);
FIELD(node, major);
FIELD(node, minor);
FIELD(node, role);
FIELD(node, path);

struct then_board {
	const char *id;
	const char *handle;
	const struct fpgalease_node *nodes;
	size_t node_count;
};
FIELD(board, id);
FIELD(board, handle);
FIELD(board, nodes);
FIELD(board, node_count);

struct then_image {
	const char *path;
	const char *ip;
	const char *sha256;
	const char *identity;
};
FIELD(image, path);
FIELD(image, ip);
FIELD(image, sha256);
FIELD(image, identity);

struct then_host {
	size_t size;
	const char *type;
	const char *state_dir;
	const char *(*setting)(const struct fpgalease_host *, const char *);
	int (*bad_setting)(const struct fpgalease_host *, const char *, const char *, ...);
	int (*fail)(const struct fpgalease_host *, int, const char *, ...);
	void (*log)(const struct fpgalease_host *, int, const char *, ...);
	void (*progress)(const struct fpgalease_host *, uint64_t, uint64_t);
	bool (*cancelled)(const struct fpgalease_host *);
	int (*run)(const struct fpgalease_host *, const char *const[], const char *const[],
		   const char **, const char **);
	bool (*trusted)(const struct fpgalease_host *, const char *);
	void (*add_board)(const struct fpgalease_host *, const char *, const char *, int,
			  const char *);
	void (*add_node)(const struct fpgalease_host *, char, unsigned int, unsigned int,
			 enum fpgalease_node_role, const char *);
	void (*report)(const struct fpgalease_host *, const char *, const char *);
	void (*set_env)(const struct fpgalease_host *, const char *, const char *);
};
FIELD(host, size);
FIELD(host, type);
FIELD(host, state_dir);
FIELD(host, setting);
FIELD(host, bad_setting);
FIELD(host, fail);
FIELD(host, log);
FIELD(host, progress);
FIELD(host, cancelled);
FIELD(host, run);
FIELD(host, trusted);
FIELD(host, add_board);
FIELD(host, add_node);
FIELD(host, report);
FIELD(host, set_env);

struct then_plugin {
	uint32_t abi;
	uint32_t size;
	uint32_t flags;
	const char *const *keys;
	const char *const *extensions;
	int (*init)(const struct fpgalease_host *, void **);
	int (*discover)(const struct fpgalease_host *, void *, bool);
	int (*loaded)(const struct fpgalease_host *, void *, const struct fpgalease_board *);
	int (*identify)(const struct fpgalease_host *, const char *);
	int (*check)(const struct fpgalease_host *, void *, const struct fpgalease_board *,
		     const struct fpgalease_image *);
	int (*download)(const struct fpgalease_host *, void *, const char *, const char *);
	int (*program)(const struct fpgalease_host *, void *, const struct fpgalease_board *,
		       const struct fpgalease_image *);
	int (*scrub)(const struct fpgalease_host *, void *, const struct fpgalease_board *, bool);
	int (*health)(const struct fpgalease_host *, void *, const struct fpgalease_board *);
	int (*environment)(const struct fpgalease_host *, void *, const struct fpgalease_board *,
			   size_t);
	int (*teardown)(const struct fpgalease_host *, void *);
};
FIELD(plugin, abi);
FIELD(plugin, size);
FIELD(plugin, flags);
FIELD(plugin, keys);
FIELD(plugin, extensions);
FIELD(plugin, init);
FIELD(plugin, discover);
FIELD(plugin, loaded);
FIELD(plugin, identify);
FIELD(plugin, check);
FIELD(plugin, download);
FIELD(plugin, program);
FIELD(plugin, scrub);
FIELD(plugin, health);
FIELD(plugin, environment);
FIELD(plugin, teardown);

/* These two come in arrays, so they cannot even grow. */
SAME(sizeof(struct fpgalease_node), sizeof(struct then_node));
SAME(sizeof(struct fpgalease_board), sizeof(struct then_board));
