/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libfpgalease leases a node's FPGA boards to containers.
 *
 * Every operation takes a request, whose keys are the command's flags without their dashes, and
 * gives a result, whose fields are those that the command prints with --json. Both are listed in
 * fpgalease(1).
 *
 * The library never exits, prints, forks or installs a signal handler. For each operation it starts
 * the program fpgalease-engine as a child, and reaps it before the call returns. One thread at a
 * time may use a handle; separate handles are independent. See libfpgalease(3).
 */
#ifndef FPGALEASE_H
#define FPGALEASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct fpgalease;
struct fpgalease_request;
struct fpgalease_result;

/* How an operation ended. Later releases may add codes; treat an unknown one as a failure. */
enum fpgalease_code {
	FPGALEASE_OK = 0,
	FPGALEASE_USAGE = 1,       /* a bad argument */
	FPGALEASE_BAD_IMAGE = 2,   /* wrong checksum, signature or format, or for another board */
	FPGALEASE_UNAVAILABLE = 3, /* this node cannot serve the request */
	FPGALEASE_VENDOR = 4,      /* a vendor call failed */
	FPGALEASE_FENCE = 5,       /* the fence could not be applied */
	FPGALEASE_INTERNAL = 6,    /* out of memory, or a fault of ours */
	FPGALEASE_IO = 7,          /* store, disk or network */
	FPGALEASE_BUSY = 8,        /* not now */
	FPGALEASE_REFUSED = 9,     /* by policy, or for missing privilege */
	FPGALEASE_STALE = 10,      /* a lower attempt than the one on record */
	FPGALEASE_CONFIG = 11,     /* node-resource.ini is wrong */
	FPGALEASE_CANCELLED = 12,  /* fpgalease_cancel(), or the lease was ended meanwhile */
	FPGALEASE_NOT_EXECUTABLE = 13, /* fpgalease_exec() found the program but cannot run it */
	FPGALEASE_NOT_FOUND = 14,      /* fpgalease_exec() found no such program */
};

/* The release, such as "0.1.0". */
const char *fpgalease_version(void);
/* The code as JSON spells it ("bad-image"), and the exit status that goes with it. */
const char *fpgalease_code_name(enum fpgalease_code code);
int fpgalease_exit_status(enum fpgalease_code code);

/* ---- The handle ---- */

/*
 * A NULL path means $FPGALEASE_CONFIG, else SYSCONFDIR/fpgalease/node-resource.ini. Each operation
 * reads the file afresh. Returns NULL when out of memory. Release it with fpgalease_free().
 */
struct fpgalease *fpgalease_new(const char *config_path);
void fpgalease_free(struct fpgalease *handle);

/* `priority` is one of syslog.h's. The message is one line, free of control characters. */
typedef void (*fpgalease_log_fn)(void *data, int priority, const char *message);
void fpgalease_set_log(struct fpgalease *handle, fpgalease_log_fn log, void *data);

/*
 * `step` is "waiting", "fetching" or "programming", and `subject` the type, IP or board.
 * `total` is 0 where it is not known. A step that ends well ends with done == total > 0. Later
 * releases may add steps. Without root, a caller that falls behind misses progress and messages.
 */
typedef void (*fpgalease_progress_fn)(void *data, const char *step, const char *subject,
				      uint64_t done, uint64_t total);
void fpgalease_set_progress(struct fpgalease *handle, fpgalease_progress_fn progress, void *data);

/*
 * Makes the running operation, or else the next one, undo its work and give FPGALEASE_CANCELLED.
 * A release is never cancelled. Safe in a signal handler and from another thread. To cancel one
 * operation with no risk to the next, use fpgalease_request_cancel().
 */
void fpgalease_cancel(struct fpgalease *handle);

/* What failed last, why, and what to do. The handle owns the text until its next operation. */
const char *fpgalease_error_message(const struct fpgalease *handle);
/*
 * Parts of that, with the same lifetime: one word for programs to compare, such as "quota", and the
 * advice that the message ends with. Each is "" if there is none. Later releases may add reasons.
 */
const char *fpgalease_error_reason(const struct fpgalease *handle);
const char *fpgalease_error_remedy(const struct fpgalease *handle);
/* After FPGALEASE_BUSY, the seconds after which another try makes sense; 0 if not known. */
double fpgalease_retry_after(const struct fpgalease *handle);

/* ---- Requests ---- */

/* Returns NULL when out of memory. Release it with fpgalease_request_free(). */
struct fpgalease_request *fpgalease_request_new(void);
void fpgalease_request_free(struct fpgalease_request *request);

/*
 * Adds a copy of one flag: ("container", "c0"), ("request", "MCP=1:GEMM"), ("reprogram", "true").
 * Whatever is wrong with it, running out of memory included, is reported by the operation that is
 * given the request.
 */
void fpgalease_request_add(struct fpgalease_request *request, const char *key, const char *value);

/*
 * Like fpgalease_cancel(), but only for operations that are given this request, whether they run
 * now or start later. It does nothing to one that has ended. Safe in a signal handler and from
 * another thread, until the request is freed.
 */
void fpgalease_request_cancel(struct fpgalease_request *request);

/* ---- Operations ----
 *
 * `request` may be NULL where no flag is needed. On success, and only then, *result is set unless
 * `result` is NULL; release it with fpgalease_result_free().
 */

enum fpgalease_code fpgalease_reserve(struct fpgalease *handle,
				      const struct fpgalease_request *request,
				      struct fpgalease_result **result);
enum fpgalease_code fpgalease_pre_start(struct fpgalease *handle,
					const struct fpgalease_request *request,
					struct fpgalease_result **result);
enum fpgalease_code fpgalease_reacquire(struct fpgalease *handle,
					const struct fpgalease_request *request,
					struct fpgalease_result **result);
enum fpgalease_code fpgalease_post_complete(struct fpgalease *handle,
					    const struct fpgalease_request *request,
					    struct fpgalease_result **result);

/* Any operation, by its command's name: "bootstrap", "load", "status", "ip prefetch". */
enum fpgalease_code fpgalease_command(struct fpgalease *handle, const char *command,
				      const struct fpgalease_request *request,
				      struct fpgalease_result **result);

/*
 * Fences the calling process under a started lease ("container"), unless it is already, and gives
 * it a private mount namespace without the other boards' nodes. With "account", or else "user",
 * the lease's own nodes are open to that user there. Needs root. The result is the lease.
 * Call it while the process has one thread: other threads are fenced, but keep their old mounts.
 */
enum fpgalease_code fpgalease_enter(struct fpgalease *handle,
				    const struct fpgalease_request *request,
				    struct fpgalease_result **result);

/*
 * fpgalease_enter(), then sets the lease's environment, becomes "user" if one is given, and
 * executes argv, searching $PATH. Also serves callers that are not root. Returns only on failure.
 * The process may by then be fenced, or another user, and should exit. Without root the last steps
 * are the privileged entry point's, which reports a failure on standard error and ends the process
 * with 125, 126 or 127, as `fpgalease run` would.
 */
enum fpgalease_code fpgalease_exec(struct fpgalease *handle,
				   const struct fpgalease_request *request, char *const argv[]);

/* ---- Results ----
 *
 * A result is a read-only tree. Parts and text belong to the tree's root, which alone is freed.
 * Every function takes NULL as an absent value, so calls chain without checks.
 */

void fpgalease_result_free(struct fpgalease_result *result);
/* An object's field, or NULL if it is absent or null. */
const struct fpgalease_result *fpgalease_result_field(const struct fpgalease_result *result,
						      const char *name);
/* The items of a list or the fields of an object, in order. A list's items have no name. */
size_t fpgalease_result_count(const struct fpgalease_result *result);
const struct fpgalease_result *fpgalease_result_item(const struct fpgalease_result *result,
						     size_t index);
const char *fpgalease_result_name(const struct fpgalease_result *result, size_t index);
/* The text of field `name`, or of the value itself if `name` is NULL. NULL if it is not text. */
const char *fpgalease_result_text(const struct fpgalease_result *result, const char *name);
/* Likewise a number. True is 1; whatever else is not a number is 0. */
double fpgalease_result_number(const struct fpgalease_result *result, const char *name);
/* The value as one line of JSON, valid until the next call for it. NULL when out of memory. */
const char *fpgalease_result_json(const struct fpgalease_result *result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
