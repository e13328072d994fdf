/* SPDX-License-Identifier: Apache-2.0 */
/* The results of the simpler commands, in words. */
#include "cli/commands.h"
#include "cli/text/format.h"
#include "cli/text/table.h"

#include <string.h>

#define LEVEL_WIDTH 9

static void print_leased_board(FILE *out, const struct fpgalease_result *board, bool held)
{
	const char *ip = fpgalease_result_text(board, "ip");
	char devices[2048] = "";

	FOR_EACH (device, board, "devices") {
		if (fpgalease_result_text(device, "path"))
			TEXT_APPEND(devices, " %s", text_or(device, "path", ""));
		else
			TEXT_APPEND(devices, " %.0f:%.0f", fpgalease_result_number(device, "major"),
				    fpgalease_result_number(device, "minor"));
	}
	print_line(out, "board      %s (%s), %s%s%s%s",
		   text_or(board, "name", text_or(board, "id", "?")), text_or(board, "type", "?"),
		   ip ?: "no known IP",
		   !held && fpgalease_result_number(board, "reprogrammed") ? " (just loaded)" : "",
		   *devices ? ", devices" : "", devices);
	if (fpgalease_result_text(board, "console"))
		print_line(out, "console    %s", text_or(board, "console", ""));
}

/* A held lease is a person's, who has no use for the cgroup and variables that executors need. */
int show_lease(struct call *call, const struct fpgalease_result *lease)
{
	const struct fpgalease_result *env = fpgalease_result_field(lease, "env");
	bool held = fpgalease_result_number(lease, "held") != 0;

	print_line(call->out, "%-10s %s (%s)", held ? "lease" : "container",
		   text_or(lease, "container", "?"), text_or(lease, "state", "not managed"));
	FOR_EACH (board, lease, "boards")
		print_leased_board(call->out, board, held);
	if (!held && fpgalease_result_text(lease, "cgroup"))
		print_line(call->out, "cgroup     %s", text_or(lease, "cgroup", ""));
	if (fpgalease_result_field(lease, "time_left_s"))
		print_line(call->out, "time left  %s",
			   format_age(fpgalease_result_number(lease, "time_left_s") * 1000 + 999)
				   .text);
	for (size_t i = 0; !held && i < fpgalease_result_count(env); i++)
		print_line(call->out, "env        %s=%s", fpgalease_result_name(env, i),
			   text_or(fpgalease_result_item(env, i), NULL, ""));
	return 0;
}

int show_acquire(struct call *call, const struct fpgalease_result *lease)
{
	show_lease(call, lease);
	print_line(call->out,
		   "Use it with fpgalease enter, and give it back with fpgalease release.");
	return 0;
}

int show_release(struct call *call, const struct fpgalease_result *result)
{
	print_line(call->out, "%s: %s", text_or(result, "container", "?"),
		   field_is(result, "state", "releasing")
			   ? "releasing; its boards are free once its processes have let go of them"
		   : field_is(result, "state", "running") ? "its holder has been warned"
							  : "released");
	return 0;
}

int show_teardown(struct call *call, const struct fpgalease_result *result)
{
	print_line(call->out, "Released %s.",
		   format_count(fpgalease_result_number(result, "released"), "lease").text);
	return 0;
}

static void print_board(struct call *call, const struct fpgalease_result *board)
{
	const char *holder = fpgalease_result_text(board, "container");
	const char *reason = fpgalease_result_text(board, "reason");

	print_line(call->out, "%s is %s%s%s%s%s", text_or(board, "name", text_or(board, "id", "?")),
		   text_or(board, "state", "?"), holder ? ", held by " : "", holder ?: "",
		   reason ? ": " : "", reason ?: "");
}

int show_board(struct call *call, const struct fpgalease_result *board)
{
	if (!count_of(board, "regions"))
		print_board(call, board);
	FOR_EACH (region, board, "regions")
		print_board(call, region);
	return 0;
}

int show_init(struct call *call, const struct fpgalease_result *result)
{
	const char *path = fpgalease_result_text(result, "path");

	if (!path)
		fputs(text_or(result, "config", ""), call->out);
	else if (fpgalease_result_number(result, "types"))
		print_line(call->out, "Wrote %s. Next: fpgalease bootstrap, then fpgalease doctor.",
			   path);
	else
		print_line(
			call->out,
			"Wrote %s, but found no board. Fill in the section [type.LAB] at its end "
			"for a tool of your own, then run fpgalease doctor.",
			path);
	return 0;
}

static void print_finding_part(FILE *out, const char *label, const char *text)
{
	char line[4096];

	TEXT_FORMAT(line, "%s: %s", label, text);
	text_make_printable(line);
	print_wrapped(out, line, LEVEL_WIDTH, terminal_width(STDOUT_FILENO));
}

int show_doctor(struct call *call, const struct fpgalease_result *result)
{
	size_t errors = 0, warnings = 0;

	FOR_EACH (finding, result, "findings") {
		bool error = field_is(finding, "level", "error"),
		     ok = field_is(finding, "level", "ok");
		const char *level = error ? "error" : ok ? "ok" : "warning";

		errors += error;
		warnings += !error && !ok;
		print_coloured(call->out, error ? RED : ok ? GREEN : YELLOW, level);
		fprintf(call->out, "%*s", (int)(LEVEL_WIDTH - strlen(level)), "");
		print_finding_part(call->out, text_or(finding, "check", "?"),
				   text_or(finding, "message", ""));
		if (*text_or(finding, "remedy", "")) {
			fprintf(call->out, "%*s", LEVEL_WIDTH, "");
			print_finding_part(call->out, "remedy", text_or(finding, "remedy", ""));
		}
	}
	fprintf(call->out, "\n%s, %s.\n", format_count(errors, "error").text,
		format_count(warnings, "warning").text);
	if (!fpgalease_result_number(result, "healthy"))
		call->exit_status = fpgalease_exit_status(FPGALEASE_UNAVAILABLE);
	return 0;
}

int show_plugin_check(struct call *call, const struct fpgalease_result *result)
{
	bool passed = fpgalease_result_number(result, "passed");

	fprintf(call->out, "fpgalease %s, plugin ABI %.0f, %s, cgroup v%.0f\n",
		text_or(result, "version", "?"), fpgalease_result_number(result, "plugin_abi"),
		text_or(result, "kernel", "?"), fpgalease_result_number(result, "cgroup_version"));
	fprintf(call->out, "type %s, plugin %s, board %s, model %s, part %s\n\n",
		text_or(result, "type", "-"), text_or(result, "plugin", "-"),
		text_or(result, "board", "-"), text_or(result, "model", "-"),
		text_or(result, "part", "-"));
	FOR_EACH (step, result, "steps") {
		const char *outcome = text_or(step, "result", "?");
		const char *detail = text_or(step, "detail", "");

		fprintf(call->out, "%-12s%-8s%9.1f ms%s%s\n", text_or(step, "step", "?"), outcome,
			fpgalease_result_number(step, "duration_ms"), *detail ? "  " : "", detail);
		if (fpgalease_result_text(step, "breach"))
			fprintf(call->out, "%12sbreaks the ABI: %s\n", "",
				text_or(step, "breach", ""));
	}
	fprintf(call->out, "\n%s\n", passed ? "No step failed." : "A step failed.");
	if (!passed)
		call->exit_status = fpgalease_exit_status(FPGALEASE_UNAVAILABLE);
	return 0;
}

static struct words size_of(const struct fpgalease_result *result, const char *name)
{
	return fpgalease_result_field(result, name)
		       ? format_size(fpgalease_result_number(result, name))
		       : (struct words){ "-" };
}

int show_ip_add(struct call *call, const struct fpgalease_result *result)
{
	print_line(call->out, "Added %s as %s (%s).", text_or(result, "ip", "?"),
		   text_or(result, "path", "?"), size_of(result, "size").text);
	return 0;
}

int show_ip_rm(struct call *call, const struct fpgalease_result *result)
{
	FOR_EACH (path, result, "paths")
		print_line(call->out, "Removed %s.", text_or(path, NULL, "?"));
	return 0;
}

int show_ip_list(struct call *call, const struct fpgalease_result *result)
{
	struct table table = { { { "IP" },
				 { "TYPE" },
				 { "SIZE", .right = true },
				 { "SHA256" },
				 { "CACHED" },
				 { "SOURCE" } } };

	if (count_of(result, "images") == 0) {
		print_line(call->out, "No images; add one with 'fpgalease ip add FILE'.");
		return 0;
	}
	FOR_EACH (image, result, "images") {
		char digest[13];

		TEXT_COPY(digest, text_or(image, "sha256", "-"));
		table_add(&table,
			  CELLS(fpgalease_result_text(image, "ip"),
				fpgalease_result_text(image, "type"), size_of(image, "size").text,
				digest, fpgalease_result_number(image, "cached") ? "yes" : "no",
				fpgalease_result_text(image, "source")),
			  NULL, NULL);
	}
	return table_print(&table, call->out, SIZE_MAX, &call->err);
}

int show_ip_inspect(struct call *call, const struct fpgalease_result *result)
{
	static const char *const fields[] = { "format", "identity", "target", "sha256" };

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		print_line(call->out, "%-9s %s", fields[i], text_or(result, fields[i], "-"));
	return 0;
}

int show_ip_prefetch(struct call *call, const struct fpgalease_result *result)
{
	FOR_EACH (image, result, "images") {
		const char *board = fpgalease_result_text(image, "board");

		print_line(call->out, "%s for %s (%s): %s%s%s", text_or(image, "ip", "?"),
			   text_or(image, "type", "any type"), size_of(image, "size").text,
			   fpgalease_result_number(image, "fetched") ? "fetched" : "already here",
			   board ? ", loaded on " : "", board ?: "");
	}
	return 0;
}

int show_ip_prune(struct call *call, const struct fpgalease_result *result)
{
	print_line(call->out, "Removed %s (%s).",
		   format_count(fpgalease_result_number(result, "removed"), "image").text,
		   size_of(result, "bytes").text);
	return 0;
}
