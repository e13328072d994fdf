/* SPDX-License-Identifier: Apache-2.0 */
/* A board that is listed twice could be leased twice. */
#include "config/syntax.h"
#include "config/value.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

struct mention {
	const struct type_config *type;
	const struct allowed_entry *entry;
	const struct allowed_part *part;
	struct device device; /* of kind 0 where it is not known */
	size_t position;
};

struct mentions {
	struct mention *items;
	size_t count;
};

bool allowed_part_is_glob(const struct allowed_part *part)
{
	return part->form == ALLOWED_PATH && strpbrk(part->text, "*?[");
}

static struct device device_of(const struct allowed_part *part, bool look)
{
	struct stat st;

	if (look && part->form == ALLOWED_PATH && stat(part->text, &st) == 0)
		return device_from_stat(&st);
	return part->device;
}

static int collect(const struct config *config, bool look, struct mentions *all, struct error *err)
{
	size_t globs = 0;

	for (size_t t = 0; t < config->type_count; t++) {
		const struct type_config *type = &config->types[t];

		for (size_t e = 0; e < type->allowed_count; e++) {
			const struct allowed_entry *entry = &type->allowed[e];

			for (size_t p = 0; p < entry->part_count; p++) {
				const struct allowed_part *part = &entry->parts[p];
				struct mention *mention = APPEND(all->items, all->count);

				if (!mention)
					return error_oom(err);
				*mention = (struct mention){ type, entry, part,
							     device_of(part, look), all->count };
				globs += allowed_part_is_glob(part);
			}
		}
		if (globs > CONFIG_MAX_GLOBS)
			return place_error(
				(&(struct place){ config->path, type->allowed_line, "allowed" }),
				err, "use wider ones", "more than %d globs", CONFIG_MAX_GLOBS);
	}
	return 0;
}

static uint64_t device_order(const struct device *device)
{
	return (uint64_t)device->kind << 56 | (uint64_t)device->major << 32 | device->minor;
}

static int compare_boards(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;
	uint64_t first = device_order(&a->device), second = device_order(&b->device);

	if (first || second)
		return (first > second) - (first < second);
	if (a->part->form != b->part->form)
		return (int)a->part->form - (int)b->part->form;
	return a->part->form == ALLOWED_ID ? syntax_compare(a->part->text, b->part->text)
					   : strcmp(a->part->text, b->part->text);
}

static int refuse(const struct config *config, const struct mention *a, const struct mention *b,
		  struct error *err)
{
	const struct mention *first = a->position < b->position ? a : b,
			     *again = first == a ? b : a;
	struct place at = { config->path, again->type->allowed_line, "allowed" };

	return place_error(&at, err, "list each board once",
			   "%s is listed twice: [type.%s] has %s on line %u",
			   SHOW(again->part->text), first->type->name, SHOW(first->part->text),
			   first->type->allowed_line);
}

static int check_glob(const struct config *config, const struct mention *glob,
		      const struct mentions *all, struct error *err)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct mention *other = &all->items[i];

		if (other->entry != glob->entry && other->part->form == ALLOWED_PATH &&
		    !allowed_part_is_glob(other->part) &&
		    fnmatch(glob->part->text, other->part->text,
			    FNM_PATHNAME | FNM_PERIOD | FNM_NOESCAPE) == 0)
			return refuse(config, glob, other, err);
	}
	return 0;
}

static int check(const struct config *config, struct mentions *all, struct error *err)
{
	if (all->count < 2)
		return 0;
	qsort(all->items, all->count, sizeof(*all->items), compare_boards);
	for (size_t i = 0; i < all->count; i++) {
		const struct mention *one = &all->items[i];

		/* One entry may give a node both by path and by number. */
		if (i > 0 && compare_boards(one - 1, one) == 0 &&
		    (one[-1].entry != one->entry ||
		     text_equal(one[-1].part->text, one->part->text)))
			return refuse(config, one - 1, one, err);
		if (allowed_part_is_glob(one->part) && check_glob(config, one, all, err) < 0)
			return -1;
	}
	return 0;
}

int allowed_check_repeats(const struct config *config, bool look, struct error *err)
{
	struct mentions all = { 0 };
	int status = collect(config, look, &all, err) < 0 ? -1 : check(config, &all, err);

	free(all.items);
	return status;
}
