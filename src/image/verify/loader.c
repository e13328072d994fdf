/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/loader.h"

#include <dlfcn.h>
#include <pthread.h>

static int load(struct library *library, struct error *err)
{
	void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL), **table = library->table;
	bool whole = handle != NULL;

	for (size_t i = 0; whole && library->names[i]; i++) {
		table[i] = dlsym(handle, library->names[i]);
		whole = table[i] != NULL;
	}
	if (!whole)
		return error_raise(err, REASON_NO_IMAGE, REMEDY("install %s", library->package),
				   "cannot load %s: %s", library->soname, dlerror());
	if (library->start && !library->start())
		return error_raise(err, REASON_BUG, REMEDY("reinstall %s", library->package),
				   "%s failed to start", library->soname);
	library->loaded = true;
	return 0;
}

int library_load(struct library *library, struct error *err)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);

	int result = library->loaded ? 0 : load(library, err);

	pthread_mutex_unlock(&mutex);
	return result;
}
