/* SPDX-License-Identifier: Apache-2.0 */
/* Scope-bound cleanup and the small macros that every part uses. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))
#define UNUSED __attribute__((unused))

/* Loops over a struct that has `items` and `count`. The list must not grow during the loop. */
#define EACH(item, list)                                                                           \
	for (__typeof__((list).items + 0)(item) = (list).items;                                    \
	     (item) && (item) < (list).items + (list).count; (item)++)

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)
#define AUTO_FCLOSE CLEANUP(fclose_at)
#define AUTO_CLOSEDIR CLEANUP(closedir_at)

/* Yields the pointer and sets the variable to NULL, so that its cleanup does not free it. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void free_at(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_at(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void fclose_at(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void closedir_at(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

/* Appends a zeroed item to a growing array and yields its address, or NULL when out of memory. */
#define APPEND(items, count)                                                                       \
	((__typeof__(items))array_append((void *)&(items), &(count), sizeof(*(items))))
void *array_append(void *items_address, size_t *count, size_t item_size);
