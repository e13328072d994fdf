/* SPDX-License-Identifier: Apache-2.0 */
#include "placement/allocator.h"
#include "support/unit.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define MAX_BOARDS 8
#define MAX_WANTS 3

struct scene {
	struct candidate boards[MAX_BOARDS];
	struct want wants[MAX_WANTS];
	size_t board_count, want_count;
	size_t chosen[MAX_WANTS * MAX_BOARDS];
	struct shortfall shortfall;
};

static int choose(struct scene *scene, const struct demand *demand)
{
	return allocator_choose(scene->boards, scene->board_count, scene->wants, scene->want_count,
				(const struct demand *[]){ demand, demand }, scene->chosen,
				&scene->shortfall);
}

/*
 * A board is its image (- for none), then any of: a NUMA node, * leased, ! spared, ? not reusable,
 * ' of the second type. Boards further left have been free for longer. A want is a count, an
 * image, and perhaps '. `past` has a letter for each earlier request, in lower case if it found a
 * copy busy, and is repeated 20 times.
 */
static const struct example {
	const char *rule, *boards, *wants, *past, *outcome;
} examples[] = {
	{ "a match comes first", "- B A", "1A", "", "2" },
	{ "no more matches than asked", "A A A A", "1A", "", "0" },
	{ "then an empty board", "B - C", "1A", "", "1" },
	{ "then the longest free", "C* B D", "1A", "", "1" },
	{ "unless its image is in demand", "B C", "1A", "BBBBCBBB", "1" },
	{ "an image never asked for goes first", "B C", "1A", "B", "1" },
	{ "a second copy goes before an only one", "C B B", "1A", "BC", "1" },
	{ "a leased board is a copy", "C B B*", "1A", "BC", "1" },
	{ "a second copy in demand stays", "B B C", "1A", "BbbbCBbbb", "2" },
	{ "the last copy outlasts a lesser image", "B B C", "2A", "BBBCBBB", "0 2" },
	{ "in a cycle the image due last goes", "B C D", "1A", "BCDA", "2" },
	{ "an image is reloaded over itself", "- A?", "1A", "", "1" },
	{ "but a board to reuse is better", "A? A", "1A", "", "1" },
	{ "one want leaves another's match", "B C", "1A 1B", "C", "1 0" },
	{ "no IP leaves another's match", "A B", "1- 1A", "B", "1 0" },
	{ "no IP takes the least valuable", "B C", "1-", "BBBBCBBB", "1" },
	{ "no IP leaves the empty board to be programmed", "- B", "1- 1A", "", "1 0" },
	{ "a spared board serves its image", "A! -", "1A", "", "0" },
	{ "and no other", "-! B", "1A", "", "1" },
	{ "nor a reload", "A!?", "1A", "", "type 0 wanted 1 usable 0 spared 1" },
	{ "it serves as it is", "B! C", "1- 1A", "", "0 1" },
	{ "it goes first, leaving one to program", "A A!", "1A 1B", "", "1 0" },
	{ "types stay apart", "A' B A", "2A 1B'", "", "2 1 0" },
	{ "wants of a type add up", "A B* A'", "1A 1B", "", "type 0 wanted 2 usable 1 spared 0" },
	{ "the short type is named", "A A'*", "1A 1A'", "", "type 1 wanted 1 usable 0 spared 0" },
	{ "nothing wanted", "A", "0A", "", "" },
	{ "no boards", "", "1A", "", "type 0 wanted 1 usable 0 spared 0" },
	{ "one node where it is free of cost", "A0 A1 A1", "2A", "", "1 2" },
	{ "two where that saves a load", "A0 A1 -1", "2A", "", "0 1" },
	{ "the board to program joins the match", "-0 A1 B1", "2A", "", "1 2" },
	{ "the node that loses least", "B0 C0 -1 D1 -2", "2A", "BC", "2 3" },
	{ "types share a node", "A0 A1 A1'", "1A 1A'", "", "1 2" },
	{ "or each keeps to its own", "A0 A1 A1 A2'", "2A 1A'", "", "1 2 3" },
	{ "a type with no node fits any", "A0 A1 A1 A'", "2A 1A'", "", "1 2 3" },
};

static void stage(struct scene *scene, const struct example *example)
{
	for (const char *at = example->boards; *at; at += *at == ' ') {
		struct candidate *board = &scene->boards[scene->board_count++];

		*board = (struct candidate){ .free = true,
					     .image = *at == '-' ? 0 : *at,
					     .reusable = true,
					     .numa_node = -1,
					     .free_since = at - example->boards };
		while (*++at && *at != ' ') {
			board->numa_node = isdigit(*at) ? *at - '0' : board->numa_node;
			board->free &= *at != '*';
			board->reusable &= *at != '?';
			board->spared |= *at == '!';
			board->type |= *at == '\'';
		}
	}
	for (const char *at = example->wants; *at; at += strcspn(at, " "), at += *at == ' ')
		scene->wants[scene->want_count++] =
			(struct want){ .type = at[2] == '\'',
				       .count = at[0] - '0',
				       .image = at[1] == '-' ? 0 : at[1] };
}

START_TEST(examples_of_each_rule)
{
	const struct example *example = &examples[_i];
	struct demand *demand = demand_decode(NULL, 0);
	struct scene scene = { 0 };
	char outcome[128] = "";

	for (int round = 0; round < 20; round++)
		for (const char *at = example->past; *at; at++)
			demand_record(demand, toupper(*at), islower(*at) ? 2 : 1);
	stage(&scene, example);
	if (choose(&scene, demand) == 1)
		TEXT_FORMAT(outcome, "type %zu wanted %zu usable %zu spared %zu",
			    scene.shortfall.type, scene.shortfall.wanted, scene.shortfall.usable,
			    scene.shortfall.spared);
	else
		for (size_t want = 0, at = 0; want < scene.want_count; want++)
			for (size_t i = 0; i < scene.wants[want].count; i++, at++)
				TEXT_APPEND(outcome, "%s%zu", at ? " " : "", scene.chosen[at]);
	demand_free(demand);
	ck_assert_msg(text_equal(outcome, example->outcome), "%s: got %s", example->rule, outcome);
}
END_TEST

/* The model tries every way to give boards to wants. */
struct verdict {
	bool possible;
	size_t programmings, on_one_node; /* the fewest; SIZE_MAX if there is no way */
	size_t most[2];                   /* boards of each type that can be given out */
};

struct assignment {
	size_t given[MAX_WANTS], of_type[2], programmings;
	unsigned int nodes;
};

static bool give(const struct scene *scene, size_t index, size_t to, struct assignment *assignment)
{
	const struct candidate *board = &scene->boards[index];
	const struct want *want = &scene->wants[to];
	bool programs = want->image && !(board->image == want->image && board->reusable);

	assignment->of_type[board->type]++;
	assignment->programmings += programs;
	assignment->nodes |= 1U << board->numa_node;
	return board->free && board->type == want->type && !(programs && board->spared) &&
	       assignment->given[to]++ < want->count;
}

#define LOWER(variable, value) ((variable) = (value) < (variable) ? (value) : (variable))

static void explore(const struct scene *scene, size_t index, struct assignment so_far,
		    struct verdict *verdict)
{
	if (index < scene->board_count) {
		explore(scene, index + 1, so_far, verdict);
		for (size_t want = 0; want < scene->want_count; want++) {
			struct assignment next = so_far;

			if (give(scene, index, want, &next))
				explore(scene, index + 1, next, verdict);
		}
		return;
	}
	for (size_t type = 0; type < 2; type++)
		if (so_far.of_type[type] > verdict->most[type])
			verdict->most[type] = so_far.of_type[type];
	for (size_t want = 0; want < scene->want_count; want++)
		if (so_far.given[want] < scene->wants[want].count)
			return;
	verdict->possible = true;
	LOWER(verdict->programmings, so_far.programmings);
	if (__builtin_popcount(so_far.nodes) <= 1)
		LOWER(verdict->on_one_node, so_far.programmings);
}

static struct scene random_scene(uint64_t *random)
{
	struct scene scene = { .board_count = 2 + random_below(random, MAX_BOARDS - 1) };

	for (struct candidate *board = scene.boards; board < scene.boards + MAX_BOARDS; board++) {
		board->type = random_below(random, 4) == 0;
		board->free = random_below(random, 6) > 0;
		board->image = random_below(random, 4);
		board->reusable = random_below(random, 4) > 0;
		board->spared = random_below(random, 5) == 0;
		board->numa_node = random_below(random, 2) * 3;
		board->free_since = random_below(random, 4);
	}
	scene.want_count = 1 + random_below(random, MAX_WANTS);
	for (struct want *want = scene.wants; want < scene.wants + MAX_WANTS; want++) {
		want->type = random_below(random, 5) == 0;
		want->count = random_below(random, 3);
		want->image = random_below(random, 4);
	}
	return scene;
}

static void check_shortfall(const struct scene *scene, const struct verdict *verdict)
{
	const struct shortfall *shortfall = &scene->shortfall;
	size_t wanted = 0, free = 0;

	for (size_t i = 0; i < scene->want_count; i++)
		wanted += scene->wants[i].type == shortfall->type ? scene->wants[i].count : 0;
	for (size_t i = 0; i < scene->board_count; i++)
		free += scene->boards[i].type == shortfall->type && scene->boards[i].free;
	ck_assert_uint_eq(shortfall->wanted, wanted);
	ck_assert_uint_lt(shortfall->usable, wanted);
	ck_assert_uint_eq(shortfall->usable, verdict->most[shortfall->type]);
	ck_assert_uint_eq(shortfall->usable + shortfall->spared, free);
}

static void check_choice(const struct scene *scene, const struct verdict *verdict)
{
	struct assignment choice = { 0 };
	bool taken[MAX_BOARDS] = { 0 };
	const size_t *chosen = scene->chosen;

	for (size_t want = 0; want < scene->want_count; want++) {
		for (size_t i = 0; i < scene->wants[want].count; i++, chosen++) {
			ck_assert(*chosen < scene->board_count && !taken[*chosen]);
			ck_assert(give(scene, *chosen, want, &choice));
			taken[*chosen] = true;
		}
	}
	ck_assert_uint_eq(*chosen, SIZE_MAX);
	ck_assert_uint_eq(choice.programmings, verdict->programmings);
	if (verdict->on_one_node == verdict->programmings)
		ck_assert_int_le(__builtin_popcount(choice.nodes), 1);
}

START_TEST(no_choice_is_better_than_the_one_made)
{
	struct demand *demand = demand_decode(NULL, 0);
	uint64_t random = _i;
	int served = 0;

	for (int round = 0; round < 500; round++) {
		struct verdict verdict = { .programmings = SIZE_MAX, .on_one_node = SIZE_MAX };
		struct scene scene = random_scene(&random);

		memset(scene.chosen, 0xff, sizeof(scene.chosen));
		explore(&scene, 0, (struct assignment){ 0 }, &verdict);
		ck_assert_int_eq(choose(&scene, demand), !verdict.possible);
		(verdict.possible ? check_choice : check_shortfall)(&scene, &verdict);
		served += verdict.possible;
		demand_record(demand, scene.wants[0].image, scene.wants[0].count);
	}
	ck_assert(served > 100 && served < 400);
	demand_free(demand);
}
END_TEST

START_TEST(a_thousand_boards_on_many_nodes)
{
	static struct candidate boards[1024];
	const struct want wants[] = { { .count = 10, .image = 5000 }, { .count = 6 } };
	struct shortfall shortfall;
	size_t chosen[16];

	for (size_t i = 0; i < COUNT_OF(boards); i++)
		boards[i] = (struct candidate){ .free = true,
						.image = i == 999 ? 5000 : i,
						.reusable = true,
						.numa_node = i % 64 };
	ck_assert_int_eq(allocator_choose(boards, COUNT_OF(boards), wants, COUNT_OF(wants),
					  (const struct demand *[]){ NULL }, chosen, &shortfall),
			 0);
	ck_assert_uint_eq(chosen[0], 999);
	for (size_t i = 1; i < COUNT_OF(chosen); i++)
		ck_assert_uint_eq(chosen[i], 999 % 64 + 64 * (i - 1));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, examples_of_each_rule, 0, COUNT_OF(examples));
	tcase_add_loop_test(tests, no_choice_is_better_than_the_one_made, 0, 20);
	tcase_add_test(tests, a_thousand_boards_on_many_nodes);
}
