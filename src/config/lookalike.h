/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Word processors and web pages put no-break spaces, invisible characters and curly quotes into
 * text. Between words they stand for the plain ones. Within a path they may be part of its name.
 */
#pragma once

#include "config/place.h"

/* Replaces, in place, those that can only stand for plain ones. */
void lookalike_replace(char *line);
/* Refuses text, without its comment, that still has one or is not UTF-8. It never quotes it. */
int lookalike_check(const struct place *at, const char *text, struct error *err);
