/* SPDX-License-Identifier: Apache-2.0 */
/* delete. A runtime refuses to delete a running container, which then keeps its boards. */
#include "oci/name.h"
#include "oci/verbs.h"

/* crun takes a pattern for the id. What it has deleted is gone from its state directory. */
static int delete_matches(struct wrapper *wrapper)
{
	CLEANUP(text_list_done) struct text_list before = { 0 };
	AUTO_CLOSEDIR DIR *root = opendir(wrapper->root);
	struct client *client = &wrapper->client;

	for (struct dirent *entry; root && (entry = readdir(root));)
		if (!text_list_add(&before, entry->d_name))
			return error_oom(&client->err);

	int status = runtime_run(wrapper->runtime, wrapper->invocation.argv, &client->err);

	for (size_t i = 0; root && i < before.count; i++) {
		if (faccessat(dirfd(root), before.items[i], F_OK, 0) == 0 || errno != ENOENT)
			continue;
		name_lease(wrapper->root, before.items[i], client->lease);
		client_release(client);
	}
	return status;
}

int verb_delete(struct wrapper *wrapper)
{
	if (wrapper->invocation.id_is_pattern)
		return delete_matches(wrapper);

	int status = runtime_run(wrapper->runtime, wrapper->invocation.argv, &wrapper->client.err);

	if (status == 0)
		client_release(&wrapper->client);
	return status;
}
