/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs the commands on its command line, which "::" separates, one after another. Prints their
 * total wall time in microseconds and the largest peak memory of any of their processes in KiB.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t quiet;
	struct rusage usage;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

	double began = now_us();

	for (int first = 1, end; first < argc; first = end + 1) {
		int status = 1;
		pid_t pid;

		for (end = first; end < argc && strcmp(argv[end], "::") != 0;)
			end++;
		argv[end] = NULL;
		if (!argv[first] ||
		    posix_spawn(&pid, argv[first], &quiet, NULL, argv + first, environ) != 0 ||
		    waitpid(pid, &status, 0) < 0 || status != 0) {
			fprintf(stderr, "stopwatch: command %d failed\n", first);
			return 1;
		}
	}

	double took = now_us() - began;

	getrusage(RUSAGE_CHILDREN, &usage);
	printf("%.0f %ld\n", took, usage.ru_maxrss);
	return 0;
}
