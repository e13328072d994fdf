/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A function that can fail takes a struct error last, and returns -1 after filling it.
 * A message says what failed, why, and after a semicolon what to do. %m works.
 */
#pragma once

#include "fpgalease/fpgalease.h"
#include "util/base.h"

struct error {
	enum fpgalease_code code;
	char message[1024];   /* printable, whatever went into it */
	double retry_after_s; /* 0 where not known */
	char rule[32];        /* the admission rule that refused, or "" */
	/* What every user may read, where `message` quotes a vendor's tool; otherwise "". */
	char redacted[512];
	bool blameless; /* a vendor's tool never got to judge the board */
};

/* Both keep errno, and may be given err->message itself. */
void error_fill(struct error *err, enum fpgalease_code code, const char *format, ...)
	PRINTF_LIKE(3, 4);
void error_fill_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* For the history and all else that is kept in the store, which every user can read. */
static inline const char *error_for_everyone(const struct error *err)
{
	return *err->redacted ? err->redacted : err->message;
}

static inline bool error_blames_board(const struct error *err)
{
	return err->code == FPGALEASE_VENDOR && !err->blameless;
}

static inline int error_failed(void)
{
	return -1;
}

/* Macros, so that compilers and analysers see the -1. */
#define error_set(err, code, ...) (error_fill(err, code, __VA_ARGS__), error_failed())
/* Puts "context: " before the message. */
#define error_prefix(err, ...) (error_fill_prefix(err, __VA_ARGS__), error_failed())
#define error_oom(err) error_set(err, FPGALEASE_INTERNAL, "out of memory; free some and try again")
#define error_cancelled(err) error_set(err, FPGALEASE_CANCELLED, "cancelled")
