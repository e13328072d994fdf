/* SPDX-License-Identifier: Apache-2.0 */
/*
 * SQLite's archive refers to libm for SQL functions that our SQL never calls. These stand in, and
 * load it if one is called after all. For a name that is missing here, the linker adds libm.
 */
#include <dlfcn.h>
#include <stddef.h>

static void *find(const char *name)
{
	void *library = dlopen("libm.so.6", RTLD_LAZY | RTLD_LOCAL);

	return library ? dlsym(library, name) : NULL;
}

/* Hidden like all our symbols, so plugins and their libraries get the originals. */
#define STAND_IN(name, parameters, ...)                                                            \
	double stand_in_##name parameters __asm__(#name);                                          \
	double stand_in_##name parameters                                                          \
	{                                                                                          \
		__typeof__(stand_in_##name) *original = find(#name);                               \
                                                                                                   \
		return original ? original(__VA_ARGS__) : __builtin_nan("");                       \
	}
#define OF_ONE(name) STAND_IN(name, (double x), x)
#define OF_TWO(name) STAND_IN(name, (double x, double y), x, y)

/* clang-format off */
OF_ONE(acos) OF_ONE(acosh) OF_ONE(asin) OF_ONE(asinh) OF_ONE(atan) OF_ONE(atanh) OF_ONE(ceil)
OF_ONE(cos) OF_ONE(cosh) OF_ONE(exp) OF_ONE(floor) OF_ONE(log) OF_ONE(log10) OF_ONE(log2)
OF_ONE(sin) OF_ONE(sinh) OF_ONE(sqrt) OF_ONE(tan) OF_ONE(tanh) OF_ONE(trunc)
OF_TWO(atan2) OF_TWO(fmod) OF_TWO(pow)
