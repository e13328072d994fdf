/* SPDX-License-Identifier: Apache-2.0 */
#include "runtime.h"

#include "common/words.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LIBRARY "libxrt_coreutil.so.2"
#define SHIM "libxrt_core.so.2" /* LIBRARY loads it from XILINX_XRT */
#define MULTIARCH_LIB "lib/" MULTIARCH
#define XCL_USER_RESET 2

/* One use of the library on one board. */
struct session {
	void *library, *device;
	char shim[PATH_MAX];
	int settings, transcript, saved[2];
	char said[512];
};

void runtime_locate(const char *root, struct runtime *ret)
{
	const char *const roots[] = { root ? root : "/opt/xilinx/xrt", root ? NULL : "/usr" };
	static const char *const libs[] = { "lib", MULTIARCH_LIB, "lib64" };

	for (size_t i = 0; i < LENGTH(roots) && roots[i]; i++)
		for (size_t j = 0; j < LENGTH(libs); j++) {
			*ret = (struct runtime){ .root = roots[i], .lib = libs[j] };
			ret->installed =
				STRING_FORMAT(ret->library, "%s/%s/" LIBRARY, roots[i], libs[j]) &&
				access(ret->library, F_OK) == 0;
			if (ret->installed)
				return;
		}
	*ret = (struct runtime){ .root = roots[0], .lib = libs[0] };
	STRING_FORMAT(ret->library, "%s/lib/" LIBRARY, ret->root);
}

bool runtime_is_self_contained(const struct runtime *runtime)
{
	return strcmp(runtime->lib, MULTIARCH_LIB) != 0;
}

/* Several boards' children may do this at once, and an older link may lead elsewhere. */
static bool put_link(const char *dir, const char *name, const char *target)
{
	char path[PATH_MAX], present[PATH_MAX] = "";

	if (!STRING_FORMAT(path, "%s/lib/%s", dir, name))
		return false;
	if (readlink(path, present, sizeof(present) - 1) > 0 && strcmp(present, target) != 0)
		unlink(path);
	return symlink(target, path) == 0 || errno == EEXIST;
}

/* Older releases look for the shim in ROOT/lib, newer ones in ROOT/lib/MULTIARCH: offer both. */
static bool make_root(const char *dir, const struct runtime *runtime, const char *shim)
{
	char path[PATH_MAX];

	return STRING_FORMAT(path, "%s/lib", dir) && (mkdir(path, 0700) == 0 || errno == EEXIST) &&
	       put_link(dir, SHIM, shim) &&
	       STRING_FORMAT(path, "%s/%s", runtime->root, runtime->lib) &&
	       put_link(dir, MULTIARCH, path);
}

/*
 * Left alone, the library reads an xrt.ini from the working directory, which may be a tenant's,
 * and takes a load of the UUID that the board has for done, whatever the file holds.
 */
static int prepare(const struct fpgalease_host *host, const struct runtime *runtime,
		   struct session *session)
{
	const char *root = runtime->root;
	char path[64];

	if (!runtime_is_self_contained(runtime) && host->state_dir) {
		root = host->state_dir;
		if (!make_root(root, runtime, session->shim))
			return failed(host, "cannot link to XRT from %s: %m; check that disk",
				      root);
	}
	session->settings = memfd_create("xrt.ini", MFD_CLOEXEC);
	if (session->settings < 0 ||
	    dprintf(session->settings, "[Runtime]\nforce_program_xclbin=true\n") < 0 ||
	    !STRING_FORMAT(path, "/proc/self/fd/%d", session->settings) || access(path, R_OK) < 0 ||
	    setenv("XRT_INI_PATH", path, 1) < 0 || setenv("XILINX_XRT", root, 1) < 0)
		return failed(host,
			      "cannot hand XRT its settings: %m; check that /proc is mounted");
	return FPGALEASE_PLUGIN_OK;
}

/* The library gives its reasons only by printing them. Without a transcript they are merely lost.
 */
static void listen_begin(struct session *session)
{
	session->transcript = memfd_create("xrt.log", MFD_CLOEXEC);
	for (int i = 0; i < 2; i++) {
		session->saved[i] = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, 3);
		if (session->saved[i] >= 0 && session->transcript >= 0)
			dup2(session->transcript, STDOUT_FILENO + i);
	}
	errno = 0;
}

/* Returns the library's error number, to which it gives either sign. */
static int listen_end(struct session *session)
{
	int reason = abs(errno);

	fflush(stdout);
	for (int i = 0; i < 2; i++)
		if (session->saved[i] >= 0) {
			dup2(session->saved[i], STDOUT_FILENO + i);
			close(session->saved[i]);
		}

	SCOPED_FD int transcript = session->transcript;
	off_t size = lseek(transcript, 0, SEEK_END), room = sizeof(session->said) - 1;
	ssize_t got = pread(transcript, session->said, room, size > room ? size - room : 0);

	while (got > 0 && session->said[got - 1] == '\n')
		got--;
	session->said[got > 0 ? got : 0] = '\0';
	if (!*session->said)
		STRING_FORMAT(session->said, "%s", reason ? strerror(reason) : "it gave no reason");
	return reason;
}

static void session_end(struct session *session)
{
	int (*close_device)(void *) =
		session->device ? dlsym(session->library, "xrtDeviceClose") : NULL;

	if (close_device)
		close_device(session->device);
	scoped_close(&session->settings);
}

#define SCOPED_SESSION(name) SCOPED(session_end) struct session name = { .settings = -1 }

static int too_old(const struct fpgalease_host *host, const struct runtime *runtime)
{
	return failed(host, "%s lacks a function (%s); install XRT 2.13 or later", runtime->library,
		      dlerror());
}

static int session_begin(const struct fpgalease_host *host, const struct runtime *runtime,
			 const char *address, struct session *session)
{
	if (!runtime->installed)
		return failed(host,
			      "XRT is not installed: there is no %s; install it, or set xrt_root",
			      runtime->library);
	STRING_FORMAT(session->shim, "%s/%s/" SHIM, runtime->root, runtime->lib);
	if (!host->trusted(host, runtime->library) || !host->trusted(host, session->shim))
		return failed(host,
			      "%s or the " SHIM
			      " beside it is missing or can be replaced by others "
			      "than root; correct the owners and modes on that path",
			      runtime->library);

	int status = prepare(host, runtime, session);
	if (status)
		return status;
	session->library = dlopen(runtime->library, RTLD_NOW | RTLD_GLOBAL);
	if (!session->library)
		return failed(host, "cannot load XRT: %s; install it again", dlerror());

	void *(*open_device)(const char *) = dlsym(session->library, "xrtDeviceOpenByBDF");
	if (!open_device)
		return too_old(host, runtime);
	listen_begin(session);
	session->device = open_device(address);
	listen_end(session);
	if (!session->device)
		return failed(host, "XRT cannot open %s: %s; see dmesg", address, session->said);
	return FPGALEASE_PLUGIN_OK;
}

static int explain_load(const struct fpgalease_host *host, const char *address, int reason,
			const char *said)
{
	static const struct {
		int reason, status;
		const char *remedy;
	} known[] = {
		{ EOPNOTSUPP, FPGALEASE_PLUGIN_BAD_IMAGE, "build it for this shell" },
		{ EKEYREJECTED, FPGALEASE_PLUGIN_BAD_IMAGE,
		  "sign it with a key that the driver trusts" },
		{ EBUSY, FPGALEASE_PLUGIN_FAILED, "end the programs that have the board open" },
		{ ETIMEDOUT, FPGALEASE_PLUGIN_FAILED,
		  "check that xclmgmt is loaded, or msd and mpd run" },
		{ EDEADLK, FPGALEASE_PLUGIN_FAILED, "reset the board" },
	};
	const char *remedy = "see dmesg";
	int status = FPGALEASE_PLUGIN_FAILED;

	for (size_t i = 0; i < LENGTH(known); i++)
		if (known[i].reason == reason) {
			status = known[i].status;
			remedy = known[i].remedy;
		}
	return fail_as(host, status, "XRT cannot load the image on %s: %s; %s", address, said,
		       remedy);
}

int runtime_load(const struct fpgalease_host *host, const struct runtime *runtime,
		 const char *address, const char *path)
{
	SCOPED_SESSION(session);
	int status = session_begin(host, runtime, address, &session);

	if (status)
		return status;

	void *(*read_image)(const char *) = dlsym(session.library, "xrtXclbinAllocFilename");
	int (*load_image)(void *, void *) = dlsym(session.library, "xrtDeviceLoadXclbinHandle");
	int (*free_image)(void *) = dlsym(session.library, "xrtXclbinFreeHandle");
	if (!read_image || !load_image || !free_image)
		return too_old(host, runtime);

	listen_begin(&session);
	void *image = read_image(path);
	bool loaded = image && load_image(session.device, image) == 0;
	int reason = listen_end(&session);

	if (!image)
		return bad_image(host, "XRT cannot read the image: %s; build it again",
				 session.said);
	free_image(image);
	return loaded ? FPGALEASE_PLUGIN_OK : explain_load(host, address, reason, session.said);
}

int runtime_reset(const struct fpgalease_host *host, const struct runtime *runtime,
		  const char *address)
{
	SCOPED_SESSION(session);
	int status = session_begin(host, runtime, address, &session);

	if (status)
		return status;

	void *shim = dlopen(session.shim, RTLD_NOW);
	void *(*shim_handle)(void *) = shim ? dlsym(session.library, "xrtDeviceToXclDevice") : NULL;
	int (*reset)(void *, int) = shim_handle ? dlsym(shim, "xclResetDevice") : NULL;
	if (!reset)
		return too_old(host, runtime);

	listen_begin(&session);
	errno = -reset(shim_handle(session.device), XCL_USER_RESET);
	int reason = listen_end(&session);

	if (reason)
		return failed(host, "XRT cannot reset %s: %s; %s", address, session.said,
			      reason == EOPNOTSUPP
				      ? "resets are switched off for this card, so set "
					"scrub_ip, or scrub = never"
				      : "see dmesg");
	return FPGALEASE_PLUGIN_OK;
}
