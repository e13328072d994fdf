/* SPDX-License-Identifier: Apache-2.0 */
/* These settings are the process's, so a library may not change them. */
#include <malloc.h>
#include <sqlite3.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEAP_STEP (512 << 10)  /* all that a hook needs */
#define STORE_HEAP (224 << 10) /* what its store does */

static sqlite3_mem_methods allocator;

/* One call in place of a fault for each page. Workers have been forked by now, and share none. */
static int start_allocator(void *data)
{
#ifdef MADV_POPULATE_WRITE
	char *room = malloc(STORE_HEAP);

	if (room)
		madvise(room - (uintptr_t)room % getpagesize(), STORE_HEAP, MADV_POPULATE_WRITE);
	free(room);
#endif
	return allocator.xInit(data);
}

__attribute__((constructor)) static void tune_memory(void)
{
#ifdef M_TOP_PAD
	mallopt(M_TOP_PAD, HEAP_STEP);
#endif
	/* The count costs each allocation a lock. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &allocator) == SQLITE_OK) {
		sqlite3_mem_methods ours = allocator;

		ours.xInit = start_allocator;
		sqlite3_config(SQLITE_CONFIG_MALLOC, &ours);
	}
}
