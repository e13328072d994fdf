/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/libraries.h"

#include "util/text.h"

#include <dlfcn.h>
#include <libcgroup.h>
#include <pthread.h>
#include <string.h>

#define LIBBPF_SONAME "libbpf.so.1"

struct libbpf libbpf;
static char libbpf_failure[256];

static void open_libbpf(void)
{
	void *library = dlopen(LIBBPF_SONAME, RTLD_LAZY | RTLD_LOCAL);
	bool whole = library != NULL;

#define RESOLVE(name) whole = whole && (libbpf.name = dlsym(library, "bpf_" #name)) != NULL;
	LIBBPF_FUNCTIONS(RESOLVE)
	if (!whole)
		TEXT_FORMAT(libbpf_failure, "%s", dlerror() ?: "a function is missing");
}

int libbpf_load(struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_libbpf);
	if (*libbpf_failure)
		return error_set(err, FPGALEASE_FENCE,
				 "cannot load libbpf, which cgroup v2 needs: %s; install it "
				 "(libbpf1 on Debian)",
				 libbpf_failure);
	return 0;
}

#define LIBCGROUP_FUNCTIONS(each)                                                                  \
	each(init) each(set_logger) each(get_subsys_mount_point) each(new_cgroup)                  \
		each(add_controller) each(create_cgroup) each(free)

static struct {
#define LIBCGROUP_MEMBER(name) __typeof__(cgroup_##name) *(name);
	LIBCGROUP_FUNCTIONS(LIBCGROUP_MEMBER)
	char *mount; /* of the devices controller; NULL if the library is of no use */
} libcgroup;

static void stay_silent(UNUSED void *data, UNUSED int level, UNUSED const char *format,
			UNUSED va_list arguments)
{
}

static void open_libcgroup(void)
{
	void *library = dlopen("libcgroup.so.2", RTLD_LAZY | RTLD_LOCAL)
				?: dlopen("libcgroup.so.3", RTLD_LAZY | RTLD_LOCAL);
	bool whole = library != NULL;

#define RESOLVE_CGROUP(name)                                                                       \
	whole = whole && (libcgroup.name = dlsym(library, "cgroup_" #name)) != NULL;
	LIBCGROUP_FUNCTIONS(RESOLVE_CGROUP)
	if (!whole)
		return;
	libcgroup.set_logger(stay_silent, CGROUP_LOG_ERROR, NULL);
	if (libcgroup.init() != 0 ||
	    libcgroup.get_subsys_mount_point("devices", &libcgroup.mount) != 0)
		libcgroup.mount = NULL;
}

bool libcgroup_create(const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_libcgroup);
	/* It knows the controller's first mount only. */
	if (!libcgroup.mount || !text_starts_with(path, libcgroup.mount) ||
	    path[strlen(libcgroup.mount)] != '/')
		return false;

	struct cgroup *group = libcgroup.new_cgroup(path + strlen(libcgroup.mount) + 1);
	bool made = group && libcgroup.add_controller(group, "devices") &&
		    libcgroup.create_cgroup(group, true) == 0;

	if (group)
		libcgroup.free(&group);
	return made;
}
