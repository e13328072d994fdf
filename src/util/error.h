/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A function that can fail takes a struct error last, and returns -1 after filling it.
 * An error has a reason for programs, and for people a cause and a remedy. %m works in a cause.
 */
#pragma once

#include "fpgalease/fpgalease.h"
#include "util/base.h"
#include "util/reasons.h"

struct error {
	enum fpgalease_code code;
	enum reason reason;
	int errno_value;      /* as it was when the error was made */
	char message[1024];   /* "cause; remedy"; printable, whatever went into it */
	char remedy[512];     /* or "" */
	double retry_after_s; /* 0 where not known */
	char rule[32];        /* the admission rule that refused, or "" */
	/* If `message` quotes a vendor's tool, a version that every user may read; else "". */
	char redacted[512];
	bool blameless; /* a vendor call failed for a reason that says nothing about the board */
};

/* `remedy` may be NULL. Keeps errno, and may be given the error's own texts. */
void error_record(struct error *err, enum reason reason, const char *remedy, const char *cause, ...)
	PRINTF_LIKE(4, 5);
/* Gives it another reason, and with that another code. */
void error_set_reason(struct error *err, enum reason reason);
/* Adds or replaces the remedy. */
void error_set_remedy(struct error *err, const char *remedy);
/* Puts the redacted text in place of the cause. A remedy never quotes a tool, so it stays. */
void error_redact(struct error *err);
/* How much of the message is the cause, for %.*s. */
int error_cause_length(const struct error *err);
/* As JSON spells it. NULL for REASON_NONE, which is also what an unknown word gives. */
const char *reason_word(enum reason reason);
enum reason reason_of_word(const char *word);

/* For a remedy that needs a format. The text lasts until the end of the enclosing block. */
#define REMEDY(...)                                                                                \
	error_format_remedy((char[sizeof(((struct error *)0)->remedy)]){ 0 }, __VA_ARGS__)
const char *error_format_remedy(char *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "context: " before the message, and keeps errno. */
void error_add_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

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
#define error_raise(err, ...) (error_record(err, __VA_ARGS__), error_failed())
#define error_prefix(err, ...) (error_add_prefix(err, __VA_ARGS__), error_failed())
#define error_oom(err)                                                                             \
	error_raise(err, REASON_RESOURCES, "free some and try again", "out of memory")
#define error_cancelled(err) error_raise(err, REASON_INTERRUPTED, NULL, "cancelled")
