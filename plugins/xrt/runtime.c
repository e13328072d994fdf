/* SPDX-License-Identifier: Apache-2.0 */
#include "runtime.h"

#include "common/words.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define LIBRARY "libxrt_coreutil.so.2"
#define SHIM "libxrt_core.so.2" /* LIBRARY loads it from XILINX_XRT */
#define MULTIARCH_LIB "lib/" MULTIARCH
#define XCL_USER_RESET 2

enum stage {
	STAGE_LINK,
	STAGE_OPEN,
	STAGE_READ,
	STAGE_ACT,
	STAGE_DONE
};

/* How far a child got with the library. It lies in memory that both processes share. */
struct outcome {
	enum stage stage;
	int reason;
	char said[512];
};

struct job {
	const struct runtime *runtime;
	const char *address;
	const char *image; /* NULL to reset */
	const char *root;
	char shim[PATH_MAX];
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

/*
 * Makes the link, or replaces one that leads elsewhere. Other boards' processes may be doing the
 * same.
 */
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

static int prepare(const struct fpgalease_host *host, struct job *job)
{
	const struct runtime *runtime = job->runtime;

	if (!runtime->installed)
		return failed(host,
			      "XRT is not installed: there is no %s; install it, or set xrt_root",
			      runtime->library);
	STRING_FORMAT(job->shim, "%s/%s/" SHIM, runtime->root, runtime->lib);
	if (!host->trusted(host, runtime->library) || !host->trusted(host, job->shim))
		return failed(host,
			      "%s or the " SHIM
			      " beside it is missing or can be replaced by others "
			      "than root; correct the owners and modes on that path",
			      runtime->library);
	job->root = runtime->root;
	if (runtime_is_self_contained(runtime) || !host->state_dir)
		return FPGALEASE_PLUGIN_OK;
	job->root = host->state_dir;
	if (!make_root(job->root, runtime, job->shim))
		return failed(host, "cannot link to XRT from %s: %m; check that disk", job->root);
	return FPGALEASE_PLUGIN_OK;
}

/*
 * Forces every load. By default the library reads an xrt.ini from the working directory, which may
 * be a tenant's, and skips the load of an image whose UUID the board already shows. From 2.25 on it
 * ignores XRT_INI_PATH for root, but a variable that is named like the key overrides any file.
 */
static bool configure(const struct job *job)
{
	int settings = memfd_create("xrt.ini", MFD_CLOEXEC);
	char path[64];

	return settings >= 0 && dprintf(settings, "[Runtime]\nforce_program_xclbin=true\n") > 0 &&
	       STRING_FORMAT(path, "/proc/self/fd/%d", settings) && access(path, R_OK) == 0 &&
	       setenv("XRT_INI_PATH", path, 1) == 0 &&
	       setenv("Runtime.force_program_xclbin", "true", 1) == 0 &&
	       setenv("XILINX_XRT", job->root, 1) == 0;
}

/* Runs in the child process, and ends it if the library lacks the function. */
static void *function_of(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
	void *function = handle ? dlsym(handle, name) : NULL;

	if (!function) {
		dprintf(STDERR_FILENO, "%s", dlerror());
		_exit(EXIT_FAILURE);
	}
	return function;
}

/* The child's work. It leaves errno as the library set it, in either sign. */
static void act(const struct job *job, volatile struct outcome *outcome)
{
	const char *library = job->runtime->library;
	void *(*open_device)(const char *) = function_of(library, "xrtDeviceOpenByBDF");
	void *(*read_image)(const char *) = function_of(library, "xrtXclbinAllocFilename");
	int (*load_image)(void *, void *) = function_of(library, "xrtDeviceLoadXclbinHandle");
	void *(*shim_handle)(void *) = function_of(library, "xrtDeviceToXclDevice");
	int (*reset)(void *, int) = job->image ? NULL : function_of(job->shim, "xclResetDevice");

	outcome->stage = STAGE_OPEN;
	errno = 0;
	void *device = open_device(job->address);
	if (!device)
		return;

	outcome->stage = STAGE_READ;
	void *image = job->image ? read_image(job->image) : NULL;
	if (job->image && !image)
		return;

	outcome->stage = STAGE_ACT;
	errno = 0;
	if (reset)
		errno = reset(shim_handle(device), XCL_USER_RESET);
	if (reset ? errno == 0 : load_image(device, image) == 0)
		outcome->stage = STAGE_DONE;
}

static _Noreturn void serve(const struct job *job, pid_t parent, int transcript,
			    struct outcome *outcome)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
	    dup2(transcript, STDOUT_FILENO) >= 0 && dup2(transcript, STDERR_FILENO) >= 0 &&
	    configure(job))
		act(job, outcome);
	outcome->reason = abs(errno);
	_exit(EXIT_SUCCESS);
}

/* Keeps the end of what the library printed, which is where it explains a failure. */
static void take_last_words(int transcript, struct outcome *outcome)
{
	off_t size = lseek(transcript, 0, SEEK_END), room = sizeof(outcome->said) - 1;
	ssize_t got = pread(transcript, outcome->said, room, size > room ? size - room : 0);

	while (got > 0 && outcome->said[got - 1] == '\n')
		got--;
	outcome->said[got > 0 ? got : 0] = '\0';
}

/*
 * Each use gets a new process. The library notes every card's render node once, so after a reset
 * it would open a node that is gone, or is by then another card's.
 */
static bool run_child(const struct job *job, struct outcome *ret)
{
	SCOPED_FD int transcript = memfd_create("xrt.log", MFD_CLOEXEC);
	struct outcome *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return false;

	pid_t parent = getpid(), child = transcript < 0 ? -1 : fork();
	if (child == 0)
		serve(job, parent, transcript, shared);
	if (child > 0) {
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
		*ret = *shared;
		take_last_words(transcript, ret);
	}
	munmap(shared, sizeof(*shared));
	return child > 0;
}

static const char *reason_of(const struct outcome *outcome)
{
	return outcome->reason ? strerror(outcome->reason) : "it gave no error number";
}

static int explain_refusal(const struct fpgalease_host *host, const struct job *job,
			   const struct outcome *outcome)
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

	if (!job->image && outcome->reason == EOPNOTSUPP)
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	for (size_t i = 0; i < LENGTH(known); i++)
		if (job->image && known[i].reason == outcome->reason) {
			status = known[i].status;
			remedy = known[i].remedy;
		}
	return fail_as(host, status, "XRT cannot %s %s: %s; %s",
		       job->image ? "load the image on" : "reset", job->address, reason_of(outcome),
		       remedy);
}

static int perform(const struct fpgalease_host *host, struct job *job)
{
	struct outcome outcome;
	int status = prepare(host, job);

	if (status)
		return status;
	if (!run_child(job, &outcome))
		return failed(host, "cannot start a process for XRT: %m; free some memory");
	/* Every user can read why a step failed, and the library may quote a tenant's image. */
	if (outcome.stage != STAGE_LINK && outcome.stage != STAGE_DONE && *outcome.said)
		host->log(host, LOG_WARNING, "XRT says of %s: %s", job->address, outcome.said);
	switch (outcome.stage) {
	case STAGE_LINK:
		return failed(host, "cannot use %s: %s; install XRT 2.13 or later, and mount /proc",
			      job->runtime->library, outcome.said);
	case STAGE_OPEN:
		return failed(host, "XRT cannot open %s: %s; see dmesg", job->address,
			      reason_of(&outcome));
	case STAGE_READ:
		return bad_image(host, "XRT cannot read the image; build it again");
	case STAGE_ACT:
		return explain_refusal(host, job, &outcome);
	default:
		return FPGALEASE_PLUGIN_OK;
	}
}

int runtime_load(const struct fpgalease_host *host, const struct runtime *runtime,
		 const char *address, const char *path)
{
	return perform(host, &(struct job){ runtime, address, path });
}

int runtime_reset(const struct fpgalease_host *host, const struct runtime *runtime,
		  const char *address)
{
	return perform(host, &(struct job){ runtime, address });
}
