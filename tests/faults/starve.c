/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Preloaded, it fails one allocation of a command or of its workers. STARVE_COUNTS names a file of
 * 4096 counters, one for each place that allocates; STARVE="PLACE N" fails that place's Nth. A
 * place is the caller's offset in its page, which is the same wherever the code is loaded.
 */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PLACES 4096
#define FRAMES 16

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *libc_mmap(void *at, size_t size, int access, int flags, int fd, off_t offset) __asm__("mmap");

static uint32_t *counts;
static unsigned long place, nth;

static void show_crash(int number)
{
	void *frames[FRAMES];

	backtrace_symbols_fd(frames, backtrace(frames, FRAMES), STDERR_FILENO);
	raise(number);
}

__attribute__((constructor)) static void arm(void)
{
	const char *path = getenv("STARVE_COUNTS");
	char *order = getenv("STARVE");
	int fd = path ? open(path, O_RDWR) : -1;
	const struct sigaction once = { .sa_handler = show_crash, .sa_flags = SA_RESETHAND };
	void *frame;

	if (fd < 0 || !order)
		abort();
	backtrace(&frame, 1); /* its first use allocates */
	sigaction(SIGSEGV, &once, NULL);
	sigaction(SIGABRT, &once, NULL);
	place = strtoul(order, &order, 10);
	nth = strtoul(order, NULL, 10);
	counts = mmap(NULL, PLACES * sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
}

static bool fails(const void *caller)
{
	size_t at = (uintptr_t)caller % PLACES;

	if (!counts || __atomic_add_fetch(&counts[at], 1, __ATOMIC_RELAXED) != nth || at != place)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails(__builtin_return_address(0)) ? NULL : libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return size && fails(__builtin_return_address(0)) ? NULL : libc_realloc(ptr, size);
}

/* The name by which code built for large files calls mmap(). */
void *mapping(void *at, size_t size, int access, int flags, int fd, off_t offset) __asm__("mmap64");

void *mapping(void *at, size_t size, int access, int flags, int fd, off_t offset)
{
	return fails(__builtin_return_address(0)) ? MAP_FAILED
						  : libc_mmap(at, size, access, flags, fd, offset);
}
