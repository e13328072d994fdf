/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Why an operation failed. Programs read the word in JSON's error.reason, so a released word never
 * changes, and neither does its code. The manual's list is made from this one.
 */
#pragma once

/* clang-format off */
#define EACH_REASON(X) \
	X(ARGUMENT, "argument", USAGE, "A command, flag or value is missing, unknown or not valid.") \
	X(TOO_LARGE, "too-large", USAGE, "The request is past one of the limits on its size.") \
	X(CHECKSUM, "checksum", BAD_IMAGE, "The image is not the one that its sums list.") \
	X(SIGNATURE, "signature", BAD_IMAGE, "No trusted key has signed the image's sums.") \
	X(PIN, "pin", BAD_IMAGE, "No image, or more than one, has the digest that was asked for.") \
	X(NOT_AN_IMAGE, "not-an-image", BAD_IMAGE, "The file is empty, too large, a web page, or otherwise no image.") \
	X(UNFIT_IMAGE, "unfit-image", BAD_IMAGE, "The plugin finds the image damaged, or built for another board.") \
	X(DISABLED, "disabled", UNAVAILABLE, "The file says enabled = false.") \
	X(NO_TYPE, "no-type", UNAVAILABLE, "This node has no such type of board.") \
	X(NO_BOARD, "no-board", UNAVAILABLE, "This node has no such board, or not that many.") \
	X(MISSING, "missing", UNAVAILABLE, "A board or one of its device nodes is not present.") \
	X(NO_IMAGE, "no-image", UNAVAILABLE, "No repository has the IP, or there is no such file.") \
	X(NO_LEASE, "no-lease", UNAVAILABLE, "No running lease has that id, or it has no boards.") \
	X(NO_STORE, "no-store", UNAVAILABLE, "The node has never been bootstrapped.") \
	X(UNHEALTHY, "unhealthy", UNAVAILABLE, "A check of the node found something broken.") \
	X(VENDOR_FAILED, "vendor-failed", VENDOR, "A plugin or its tool reported a failure.") \
	X(TIMEOUT, "timeout", VENDOR, "A plugin or its tool ran past its time limit.") \
	X(PLUGIN_FAULT, "plugin-fault", VENDOR, "A plugin crashed, or broke a rule of the plugin ABI.") \
	X(READ_BACK, "read-back", VENDOR, "After a load, the board reads back another image.") \
	X(CGROUP, "cgroup", FENCE, "A cgroup cannot be found, made, joined or fenced.") \
	X(PROCESS_GONE, "process-gone", FENCE, "The process to be fenced has ended.") \
	X(GUARD, "guard", FENCE, "A guard cannot be applied or removed.") \
	X(MOUNTS, "mounts", FENCE, "The program's private view of /dev cannot be set up.") \
	X(RESOURCES, "resources", INTERNAL, "Memory, processes or descriptors ran out, or a process of ours was killed.") \
	X(BUG, "bug", INTERNAL, "A fault in fpgalease or its installation.") \
	X(STORE, "store", IO, "The store is damaged, too new, or cannot be read or written.") \
	X(FILE, "file", IO, "A file or directory cannot be read or written.") \
	X(REPOSITORY, "repository", IO, "An image's directory or server cannot be used just now.") \
	X(SERVICE, "service", IO, "The user database or the scheduler does not answer.") \
	X(NO_FREE_BOARD, "no-free-board", BUSY, "Other leases or earlier requests have the boards.") \
	X(QUOTA, "quota", BUSY, "The user has max_boards_per_user boards already.") \
	X(DRAINED, "drained", BUSY, "Enough boards exist, but some are drained.") \
	X(QUARANTINED, "quarantined", BUSY, "Enough boards exist, but some are quarantined.") \
	X(BOARD_OPEN, "board-open", BUSY, "A process without a lease has the board open.") \
	X(REPROGRAM_INTERVAL, "reprogram-interval", BUSY, "The free boards are within min_reprogram_interval.") \
	X(IN_USE, "in-use", BUSY, "Processes or other calls are still at work.") \
	X(PRIVILEGE, "privilege", REFUSED, "The caller lacks the right to do this.") \
	X(POLICY, "policy", REFUSED, "An admission rule of the type forbids it.") \
	X(UNSCRUBBED, "unscrubbed", REFUSED, "The board cannot be scrubbed for a user who names no IP.") \
	X(CONFLICT, "conflict", REFUSED, "It contradicts a lease, cgroup or file that exists.") \
	X(UNSUPPORTED, "unsupported", REFUSED, "fpgalease cannot do this safely.") \
	X(SUPERSEDED, "superseded", STALE, "A higher attempt or a later lease has the same id.") \
	X(SETTING, "setting", CONFIG, "The configuration, or a file that it names, is missing or wrong.") \
	X(UNTRUSTED, "untrusted", CONFIG, "Somebody other than root could replace a file.") \
	X(PLUGIN, "plugin", CONFIG, "A plugin or its tool cannot be loaded.") \
	X(SHARED_STORE, "shared-store", CONFIG, "Another node uses state_dir.") \
	X(INTERRUPTED, "interrupted", CANCELLED, "A signal or the caller cancelled it.") \
	X(ENDED, "ended", CANCELLED, "The lease was ended while the call worked on it.") \
	X(NOT_EXECUTABLE, "not-executable", NOT_EXECUTABLE, "The program exists, but cannot be executed.") \
	X(NOT_FOUND, "not-found", NOT_FOUND, "There is no such program.")
/* clang-format on */

#define REASON_ENUMERATOR(name, word, code, meaning) REASON_##name,

enum reason {
	REASON_NONE,
	EACH_REASON(REASON_ENUMERATOR) REASON_COUNT
};
