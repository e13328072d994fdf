/* SPDX-License-Identifier: Apache-2.0 */
/* `history --timeline`: an SVG with a lane for each board, and time running to the right. */
#include "cli/reports/spans.h"
#include "cli/text/format.h"

#include <string.h>
#include <time.h>

/* In pixels. */
#define WIDTH 1200
#define MARGIN 24
#define BUSY_WIDTH 72
#define TOP 96
#define LANE 46
#define BAR 26
#define MARK 6
#define LETTER 7.2 /* a letter's width at font size 12, on the generous side */
#define LEGEND_LINE 22

#define INK "#1f2933"
#define FAINT_INK "#616e7c"
#define OTHER_COLOUR "#cbd2d9"
#define FAILURE_COLOUR "#d62728"
#define OUT_FILL "url(#out)"
#define MAX_TICKS 10

/* Light enough for dark labels; after Paul Tol's scheme for readers who confuse red and green. */
static const char *const palette[] = { "#77aadd", "#eedd88", "#44bb99", "#ee8866",
				       "#c3a6e8", "#ffaabb", "#bbcc33", "#99ddff" };

struct picture {
	FILE *out;
	const struct spans *spans;
	struct text_list boards;
	int64_t since_ms, length_ms;
	double left, right, bottom; /* of the lanes */
};

static void picture_done(struct picture *picture)
{
	text_list_done(&picture->boards);
}

static void print_escaped(FILE *out, const char *text)
{
	char clean[1024];

	TEXT_COPY(clean, text);
	text_make_printable(clean);
	for (const char *at = clean; *at; at++) {
		/* XML has no way to write U+FFFE and U+FFFF. */
		if (text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf"))
			at += 2;
		else if (strchr("<>&", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

static void draw_text(FILE *out, double x, double y, const char *attributes, const char *text)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
	print_escaped(out, text);
	fputs("</text>\n", out);
}

/* The caller adds any further attributes, and closes the tag. */
static void begin_box(FILE *out, double x, double y, double width, double height, const char *fill)
{
	fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"", x, y,
		width, height, fill);
}

static double x_of(const struct picture *picture, int64_t time_ms)
{
	return picture->left + (picture->right - picture->left) * (time_ms - picture->since_ms) /
				       picture->length_ms;
}

static const char *colour_of(const struct picture *picture, const struct span *span)
{
	const struct build *build = spans_find_build(picture->spans, span);
	size_t rank = build ? (size_t)(build - picture->spans->builds.items) : SIZE_MAX;

	return rank < COUNT_OF(palette) ? palette[rank] : OTHER_COLOUR;
}

/* The IP, and the start of its digest where the picture has several builds of it. */
static struct words name_of(const struct build *build)
{
	struct words name;

	if (build->has_siblings)
		TEXT_FORMAT(name.text, "%.38s@%.8s", build->ip, build->sha256 ?: "?");
	else
		TEXT_COPY(name.text, build->ip);
	return name;
}

static int64_t tick_step_ms(int64_t length_ms)
{
	static const int seconds[] = { 1,   2,   5,    10,   15,   30,    60,    120,  300,
				       600, 900, 1800, 3600, 7200, 10800, 21600, 43200 };
	int64_t step_ms = DAY_MS;

	for (size_t i = 0; i < COUNT_OF(seconds); i++)
		if (length_ms <= MAX_TICKS * INT64_C(1000) * seconds[i])
			return INT64_C(1000) * seconds[i];
	while (length_ms > MAX_TICKS * step_ms)
		step_ms = step_ms == 2 * DAY_MS ? 7 * DAY_MS : 2 * step_ms;
	return step_ms;
}

static int64_t zone_offset_ms(int64_t time_ms)
{
	time_t seconds = time_ms / 1000;
	struct tm tm;

	return localtime_r(&seconds, &tm) ? tm.tm_gmtoff * INT64_C(1000) : 0;
}

static void draw_axis(const struct picture *picture)
{
	int64_t step_ms = tick_step_ms(picture->length_ms);
	int64_t local_ms =
		(picture->since_ms + zone_offset_ms(picture->since_ms)) / step_ms * step_ms;

	for (int i = 0; i <= MAX_TICKS + 2; i++, local_ms += step_ms) {
		int64_t time_ms = local_ms - zone_offset_ms(local_ms - zone_offset_ms(local_ms));
		const char *format = local_ms % DAY_MS == 0 ? "%b %-d"
				     : step_ms < MINUTE_MS  ? "%T"
							    : "%H:%M";
		double x = x_of(picture, time_ms);

		if (x < picture->left || x > picture->right)
			continue;
		fprintf(picture->out, "<path d=\"M%.1f %dV%.1f\" stroke=\"#d9dee4\"/>\n", x,
			TOP - 5, picture->bottom);
		draw_text(picture->out, x, TOP - 10,
			  "text-anchor=\"middle\" fill=\"" FAINT_INK "\"",
			  format_time(time_ms, format).text);
	}
}

/* Writes the holder and the IP on a bar, or only the holder, or nothing, as its width allows. */
static void draw_label(const struct picture *picture, const struct span *span, double x, double y,
		       double width)
{
	const char *who = span->state ?: span->user ?: span->container ?: "";
	const struct build *build = spans_find_build(picture->spans, span);
	char label[3 * ID_SIZE];

	TEXT_FORMAT(label, "%s%s%s", who, build ? " · " : "", build ? name_of(build).text : "");
	if (strlen(label) * LETTER + 8 > width)
		TEXT_COPY(label, who);
	if (strlen(label) * LETTER + 8 <= width)
		draw_text(picture->out, x + 5, y + BAR / 2.0 + 4, "pointer-events=\"none\"", label);
}

static void draw_span(const struct picture *picture, const struct span *span, double lane_top)
{
	static const char *const classes[] = { "lease", "out", "program", "failed" };
	const char *fills[] = { colour_of(picture, span), OUT_FILL, INK, FAILURE_COLOUR };
	const char *verbs[] = { "leased", span->state, "programmed", "failed to program" };
	bool is_mark = span->kind == SPAN_PROGRAM || span->kind == SPAN_FAILED_PROGRAM;
	double x = x_of(picture, span->start_ms), width = x_of(picture, span->end_ms) - x;
	double y = lane_top + 6, least = span->kind == SPAN_FAILED_PROGRAM ? 4 : is_mark ? 2 : 1;
	char tip[4 * ID_SIZE];

	/* Leave a gap of one pixel between a lease and the next. */
	width -= !is_mark && width > 4;
	begin_box(picture->out, x, is_mark ? y + BAR + 2 : y, width > least ? width : least,
		  is_mark ? MARK : BAR, fills[span->kind]);
	TEXT_FORMAT(tip, "%s %s for %s", format_time(span->start_ms, "%F %T").text,
		    verbs[span->kind], format_duration(span->end_ms - span->start_ms).text);
	if (span->container)
		TEXT_APPEND(tip, ": lease %s, user %s, IP %s", span->container, span->user ?: "-",
			    span->ip ?: "-");
	if (span->sha256)
		TEXT_APPEND(tip, "@sha256:%.12s", span->sha256);
	fprintf(picture->out, " rx=\"%d\" class=\"%s\"><title>", is_mark ? 0 : 2,
		classes[span->kind]);
	print_escaped(picture->out, tip);
	fputs("</title></rect>\n", picture->out);
	if (!is_mark)
		draw_label(picture, span, x, y, width);
}

static void draw_lane(const struct picture *picture, size_t lane,
		      const struct fpgalease_result *result)
{
	/* A board that is drained while leased stays its holder's, so leases go on top. */
	static const enum span_kind layers[] = { SPAN_OUT_OF_SERVICE, SPAN_LEASE, SPAN_PROGRAM,
						 SPAN_FAILED_PROGRAM };
	const char *id = picture->boards.items[lane];
	double top = TOP + lane * LANE, leased_ms = 0;
	char busy[16];

	draw_text(picture->out, MARGIN, top + 19, "font-weight=\"bold\"", id);
	FOR_EACH (board, result, "boards")
		if (field_is(board, "id", id))
			draw_text(picture->out, MARGIN, top + 35,
				  "font-size=\"11\" fill=\"" FAINT_INK "\"",
				  text_or(board, "type", ""));
	for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
		for (size_t i = 0; i < picture->spans->count; i++) {
			const struct span *span = &picture->spans->items[i];

			if (span->kind != layers[layer] || !text_equal(span->board, id))
				continue;
			draw_span(picture, span, top);
			leased_ms += span->kind == SPAN_LEASE ? span->end_ms - span->start_ms : 0;
		}
	}
	TEXT_FORMAT(busy, "%.0f%%", 100 * leased_ms / picture->length_ms);
	draw_text(picture->out, WIDTH - MARGIN, top + 23, "text-anchor=\"end\"", busy);
}

struct pen {
	FILE *out; /* if NULL, the pen moves but nothing is drawn */
	double x, y;
};

static void draw_key(struct pen *pen, const char *fill, double height, const char *text)
{
	double width = 40 + strlen(text) * LETTER;

	if (pen->x + width > WIDTH - MARGIN)
		*pen = (struct pen){ pen->out, MARGIN, pen->y + LEGEND_LINE };
	if (pen->out) {
		begin_box(pen->out, pen->x, pen->y - 4 - height / 2, 16, height, fill);
		fputs("/>\n", pen->out);
		draw_text(pen->out, pen->x + 22, pen->y, "", text);
	}
	pen->x += width;
}

/* Returns the y of its last line. With a NULL `out` it only measures. */
static double draw_legend(const struct picture *picture, FILE *out)
{
	struct pen pen = { out, MARGIN, picture->bottom + 28 };
	const struct spans *spans = picture->spans;
	bool others = spans->builds.count > COUNT_OF(palette);

	for (size_t i = 0; i < spans->builds.count && i < COUNT_OF(palette); i++)
		draw_key(&pen, palette[i], 14, name_of(&spans->builds.items[i]).text);
	EACH (span, *spans)
		others |= span->kind == SPAN_LEASE && !span->ip;
	if (others)
		draw_key(&pen, OTHER_COLOUR, 14, "another or no IP");
	if (spans->builds.count || others)
		pen = (struct pen){ out, MARGIN, pen.y + LEGEND_LINE };
	draw_key(&pen, INK, MARK, "programming");
	draw_key(&pen, FAILURE_COLOUR, MARK, "programming failed");
	draw_key(&pen, OUT_FILL, 14, "out of service");
	return pen.y;
}

static void draw_heading(const struct picture *picture)
{
	const struct spans *spans = picture->spans;
	size_t counts[SPAN_FAILED_PROGRAM + 1] = { 0 };
	char host[ID_SIZE] = "", line[2 * ID_SIZE];

	for (size_t i = 0; i < spans->count; i++)
		counts[spans->items[i].kind]++;
	gethostname(host, sizeof(host) - 1);
	TEXT_FORMAT(line, "FPGA boards of %s", host);
	draw_text(picture->out, MARGIN, 34, "font-size=\"18\" font-weight=\"bold\"", line);
	TEXT_FORMAT(line, "%s to %s · boards were leased %s and programmed %s",
		    format_time(spans->since_ms, "%F %T").text,
		    format_time(spans->until_ms, "%F %T %Z").text,
		    format_count(counts[SPAN_LEASE], "time").text,
		    format_count(counts[SPAN_PROGRAM], "time").text);
	draw_text(picture->out, MARGIN, 55, "fill=\"" FAINT_INK "\"", line);
	draw_text(picture->out, WIDTH - MARGIN, TOP - 10,
		  "text-anchor=\"end\" font-size=\"11\" fill=\"" FAINT_INK "\"", "leased");
}

static bool add_lane(struct picture *picture, const char *board, const char *type)
{
	size_t letters = strlen(board) > strlen(type) ? strlen(board) : strlen(type);
	double left = MARGIN + 16 + (letters < 48 ? letters : 48) * LETTER * 1.15;

	if (left > picture->left)
		picture->left = left;
	return text_list_has(&picture->boards, board) || text_list_add(&picture->boards, board);
}

static bool lay_out(struct picture *picture, const struct fpgalease_result *result)
{
	const struct spans *spans = picture->spans;

	FOR_EACH (board, result, "boards")
		if (!add_lane(picture, text_or(board, "id", ""), text_or(board, "type", "")))
			return false;
	/* A board that has left the node gets a lane too if it is in the history. */
	for (size_t i = 0; i < spans->count; i++)
		if (!add_lane(picture, spans->items[i].board, ""))
			return false;
	picture->length_ms = spans->until_ms - spans->since_ms;
	if (picture->length_ms < 1000)
		picture->length_ms = 1000;
	picture->since_ms = spans->until_ms - picture->length_ms;
	picture->right = WIDTH - MARGIN - BUSY_WIDTH;
	picture->bottom = TOP + picture->boards.count * LANE;
	return true;
}

int show_timeline(struct call *call, const struct fpgalease_result *result)
{
	CLEANUP(spans_done) struct spans spans = { 0 };
	CLEANUP(picture_done) struct picture picture = { call->out, &spans, .left = 3 * MARGIN };
	FILE *out = call->out;

	if (!spans_read(result, &spans) || !lay_out(&picture, result))
		return error_oom(&call->err);

	int height = draw_legend(&picture, NULL) + MARGIN;

	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 "
		"0 %d "
		"%d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"" INK "\">\n"
		"<defs><pattern id=\"out\" width=\"6\" height=\"6\" "
		"patternUnits=\"userSpaceOnUse\" "
		"patternTransform=\"rotate(45)\"><rect width=\"6\" height=\"6\" fill=\"#fdf0f0\"/>"
		"<rect width=\"2\" height=\"6\" fill=\"#efb4b4\"/></pattern></defs>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	for (size_t lane = 0; lane < picture.boards.count; lane += 2) {
		begin_box(out, MARGIN - 8, TOP + lane * LANE, WIDTH - 2 * MARGIN + 16, LANE,
			  "#f5f7fa");
		fputs("/>\n", out);
	}
	draw_heading(&picture);
	draw_axis(&picture);
	for (size_t lane = 0; lane < picture.boards.count; lane++)
		draw_lane(&picture, lane, result);
	draw_legend(&picture, out);
	fputs("</svg>\n", out);
	return 0;
}
