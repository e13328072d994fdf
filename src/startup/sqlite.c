/* SPDX-License-Identifier: Apache-2.0 */
#include <sqlite3.h>

/* The count costs each allocation a lock. It is the process's, so a library may not turn it off. */
__attribute__((constructor)) static void stop_counting_memory(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}
