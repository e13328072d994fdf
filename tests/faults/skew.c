/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Preloaded, it shifts a command's wall clock by as many seconds as the file SKEW is long, less
 * 2^32, so that a test can make the clock jump while the command runs.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	const char *path = getenv("SKEW");
	int result = syscall(SYS_clock_gettime, clock_id, tp);
	struct stat st;

	if (result == 0 && clock_id == CLOCK_REALTIME && path && stat(path, &st) == 0)
		tp->tv_sec += st.st_size - (1LL << 32);
	return result;
}

time_t time(time_t *timer)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (timer)
		*timer = now.tv_sec;
	return now.tv_sec;
}
