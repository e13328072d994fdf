/* SPDX-License-Identifier: Apache-2.0 */
#include "store/boots.h"

#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#define LIST_SIZE 4096

bool is_on_network_file_system(const char *path)
{
	static const uint32_t kinds[] = {
		NFS_SUPER_MAGIC, V9FS_MAGIC, OCFS2_SUPER_MAGIC, 0xff534d42, /* CIFS */
		0xfe534d42,                                                 /* SMB2 */
		0x00c36400,                                                 /* Ceph */
		0x0bd00bd0,                                                 /* Lustre */
		0x47504653,                                                 /* GPFS */
		0x19830326,                                                 /* BeeGFS */
		0x01161970,                                                 /* GFS2 */
		0x65735546, /* FUSE, as for GlusterFS, sshfs and virtiofs */
	};
	struct statfs fs;

	if (statfs(path, &fs) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((uint32_t)fs.f_type == kinds[i])
			return true;
	return false;
}

static void read_list(const char *state_dir, char path[PATH_MAX], char list[LIST_SIZE])
{
	text_format(path, PATH_MAX, "%s/boots", state_dir);
	if (file_read_small(path, list, LIST_SIZE) < 0)
		list[0] = '\0';
}

int boots_check(const char *state_dir, const char *boot_id, struct error *err)
{
	char path[PATH_MAX], list[LIST_SIZE], latest_host[HOST_NAME_MAX + 1];
	struct utsname host;

	read_list(state_dir, path, list);
	if (text_starts_with(list, boot_id) || sscanf(list, "%*s %64[^\n]", latest_host) != 1 ||
	    uname(&host) < 0)
		return 0;
	/* A boot never comes back after another. A host's name may change, so it needs more. */
	if (strstr(list, boot_id) ||
	    (!text_equal(latest_host, host.nodename) && is_on_network_file_system(state_dir)))
		return error_raise(err, REASON_SHARED_STORE,
				   "let this node's jobs end, and set state_dir to a directory on "
				   "a local disk",
				   "state_dir %s is in use by another node, %s", state_dir,
				   latest_host);
	return 0;
}

void boots_record(const char *state_dir, const char *boot_id)
{
	char path[PATH_MAX], list[LIST_SIZE], longer[LIST_SIZE];
	struct utsname host;

	read_list(state_dir, path, list);
	if (text_starts_with(list, boot_id) || uname(&host) < 0)
		return;
	TEXT_FORMAT(longer, "%s %s\n%s", boot_id, host.nodename, list);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (fd >= 0)
		file_write_all(fd, longer, strlen(longer));
}
