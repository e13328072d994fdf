/* SPDX-License-Identifier: Apache-2.0 */
/* The progress line. It shows every step under way, since boards are programmed in parallel. */
#include "cli/messages.h"
#include "cli/text/format.h"
#include "cli/text/table.h"
#include "util/clock.h"

#include <string.h>

#define REDRAW_MS 100
#define BAR_WIDTH 20

struct step {
	char name[16], subject[ID_SIZE];
	uint64_t done, total;
	int64_t began_ms;
};

static struct step steps[16];
static size_t step_count;
static int64_t drawn_ms; /* 0 while nothing is on the screen */

static bool can_draw(void)
{
	if (!terminal_is_capable(STDERR_FILENO))
		return false;

	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground < 0 || foreground == getpgrp();
}

static void describe(const struct step *step, bool with_bar, char *line, size_t size)
{
	bool waiting = text_equal(step->name, "waiting");

	text_append(line, size, "%s%s %s%s", *line ? ", " : "", step->name, waiting ? "for " : "",
		    step->subject);
	if (step->total && !waiting) {
		double part = (double)step->done / step->total;
		int filled = part * BAR_WIDTH;

		if (with_bar)
			text_append(line, size, " [%-*.*s]", BAR_WIDTH, filled,
				    "####################");
		text_append(line, size, " %d%%", (int)(part * 100));
	}
	if (text_equal(step->name, "fetching") && (step->total || step->done))
		text_append(line, size, "%s %s", step->total ? " of" : "",
			    format_size(step->total ?: step->done).text);
	if (clock_boot_ms() - step->began_ms >= 1000)
		text_append(line, size, " (%s)", format_age(clock_boot_ms() - step->began_ms).text);
}

static void draw(void)
{
	char line[512] = "";

	for (size_t i = 0; i < step_count; i++)
		describe(&steps[i], step_count == 1, line, sizeof(line));
	/* Cut it to the terminal's width, because \r cannot erase a line that has wrapped. */
	if (terminal_width(STDERR_FILENO) <= sizeof(line))
		line[terminal_width(STDERR_FILENO) - 1] = '\0';
	text_make_printable(line);
	fprintf(stderr, "\r%s\033[K", line);
	drawn_ms = clock_boot_ms();
}

void progress_update(UNUSED void *data, const char *name, const char *subject, uint64_t done,
		     uint64_t total)
{
	size_t at = 0, count_before = step_count;

	while (at < step_count &&
	       !(text_equal(steps[at].name, name) && text_equal(steps[at].subject, subject)))
		at++;
	if (total && done >= total) {
		if (at < step_count)
			memmove(&steps[at], &steps[at + 1], (--step_count - at) * sizeof(*steps));
	} else if (at < COUNT_OF(steps)) {
		if (at == step_count) {
			steps[step_count++].began_ms = clock_boot_ms();
			TEXT_COPY(steps[at].name, name);
			TEXT_COPY(steps[at].subject, subject);
		}
		steps[at].done = done;
		steps[at].total = total;
	}

	if (step_count == 0)
		progress_hide();
	else if ((step_count != count_before || clock_boot_ms() - drawn_ms >= REDRAW_MS) &&
		 can_draw())
		draw();
}

void progress_hide(void)
{
	if (drawn_ms)
		fputs("\r\033[K", stderr);
	drawn_ms = 0;
}

void progress_end(void)
{
	progress_hide();
	step_count = 0;
}
