/* SPDX-License-Identifier: Apache-2.0 */
#include "image/job_channel.h"

#include <string.h>
#include <sys/socket.h>

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

bool job_message_send(int channel, const struct job_message *message, int fd)
{
	bool optional = message->kind == MESSAGE_ALIVE || message->kind == MESSAGE_PROGRESS;
	struct iovec bytes = { (void *)message, sizeof(*message) };
	struct msghdr packet = { .msg_iov = &bytes, .msg_iovlen = 1 };
	union one_descriptor control = { .space = { 0 } };

	if (optional)
		bytes.iov_len = offsetof(struct job_message, progress) + sizeof(message->progress);
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		packet.msg_control = &control;
		packet.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(
		       sendmsg(channel, &packet, MSG_NOSIGNAL | (optional ? MSG_DONTWAIT : 0))) > 0;
}

bool job_message_receive(int channel, struct job_message *ret, int *fd)
{
	union one_descriptor control;
	struct msghdr packet = { .msg_iov = &(struct iovec){ ret, sizeof(*ret) },
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control) };

	*fd = -1;
	if (TEMP_FAILURE_RETRY(recvmsg(channel, &packet, MSG_CMSG_CLOEXEC)) <= 0)
		return false;
	if (CMSG_FIRSTHDR(&packet))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return !(packet.msg_flags & MSG_CTRUNC);
}

/*
 * The functions below serve both sides, so that each field is listed once: they send what they are
 * given, or overwrite it with what was sent. After a failure they do nothing.
 */
struct transfer {
	int channel;
	bool receiving, failed;
};

#define TRANSFER(transfer, value) transfer_bytes(transfer, &(value), sizeof(value))

static void transfer_bytes(struct transfer *transfer, const void *bytes, size_t size)
{
	if (transfer->failed || !size)
		return;
	transfer->failed =
		TEMP_FAILURE_RETRY(transfer->receiving
					   ? recv(transfer->channel, (void *)bytes, size, 0)
					   : send(transfer->channel, bytes, size, MSG_NOSIGNAL)) !=
		(ssize_t)size;
}

/* Gives the receiver zeroed memory at *pointer. False if there is nothing to go into it. */
static bool make_room(struct transfer *transfer, const void *pointer, size_t count, size_t size)
{
	if (transfer->failed || !count)
		return false;
	if (transfer->receiving)
		*(void **)pointer = calloc(count, size);
	transfer->failed = !*(void **)pointer;
	return !transfer->failed;
}

/* `pointer` is the address of a string, which may be NULL. */
static void transfer_text(struct transfer *transfer, const void *pointer)
{
	const char *const *text = pointer;
	size_t size = *text ? strlen(*text) + 1 : 0;

	TRANSFER(transfer, size);
	if (make_room(transfer, text, size, 1))
		transfer_bytes(transfer, *text, size);
}

static void transfer_list(struct transfer *transfer, const struct text_list *list)
{
	TRANSFER(transfer, list->count);
	if (make_room(transfer, &list->items, list->count, sizeof(*list->items)))
		EACH (item, *list)
			transfer_text(transfer, item);
}

static void transfer_type(struct transfer *transfer, const struct type_config *type)
{
	transfer_text(transfer, &type->name);
	transfer_text(transfer, &type->plugin_path);
}

static void transfer_config(struct transfer *transfer, const struct config *config)
{
	transfer_text(transfer, &config->state_dir);
	transfer_list(transfer, &config->ip_repository);
	transfer_list(transfer, &config->ip_trusted_keys);
	transfer_text(transfer, &config->ip_credentials);
	transfer_text(transfer, &config->ip_ca_file);
	transfer_text(transfer, &config->ip_proxy);
	TRANSFER(transfer, config->ip_stall_timeout_ms);
	TRANSFER(transfer, config->cache_ttl_ms);
	TRANSFER(transfer, config->cache_size);
	TRANSFER(transfer, config->max_image_size);
	TRANSFER(transfer, config->type_count);
	if (make_room(transfer, &config->types, config->type_count, sizeof(*config->types)))
		for (size_t i = 0; i < config->type_count; i++)
			transfer_type(transfer, &config->types[i]);
}

static void transfer_catalog(struct transfer *transfer, const struct catalog *catalog,
			     image_download_fn *download)
{
	if (make_room(transfer, &catalog->config, 1, sizeof(*catalog->config)))
		transfer_config(transfer, catalog->config);
	TRANSFER(transfer, catalog->type_count);
	if (!make_room(transfer, &catalog->types, catalog->type_count, sizeof(*catalog->types)))
		return;
	for (size_t i = 0; i < catalog->type_count; i++) {
		struct catalog_type *type = (struct catalog_type *)&catalog->types[i];
		bool downloads = type->download;

		if (make_room(transfer, &type->type, 1, sizeof(*type->type)))
			transfer_type(transfer, type->type);
		if (make_room(transfer, &type->extensions, 1, sizeof(*type->extensions)))
			transfer_list(transfer, type->extensions);
		TRANSFER(transfer, downloads);
		if (transfer->receiving && downloads) {
			type->download = download;
			type->download_data = type;
		}
	}
}

static void transfer_account(struct transfer *transfer, const struct account *account)
{
	TRANSFER(transfer, account->name);
	TRANSFER(transfer, account->uid);
	TRANSFER(transfer, account->gid);
	TRANSFER(transfer, account->group_count);
	if (make_room(transfer, &account->groups, account->group_count, sizeof(gid_t)))
		transfer_bytes(transfer, account->groups, account->group_count * sizeof(gid_t));
}

static bool transfer_job(struct transfer *transfer, const struct job *job,
			 image_download_fn *download)
{
	bool has_reader = job->reader;

	TRANSFER(transfer, job->kind);
	transfer_catalog(transfer, &job->catalog, download);
	transfer_text(transfer, &job->repository);
	transfer_text(transfer, &job->ip);
	transfer_text(transfer, &job->sha256);
	transfer_text(transfer, &job->file);
	transfer_text(transfer, &job->unpacked);
	TRANSFER(transfer, job->for_type);
	TRANSFER(transfer, job->force);
	TRANSFER(transfer, job->all);
	TRANSFER(transfer, has_reader);
	if (make_room(transfer, &job->reader, has_reader, sizeof(*job->reader)))
		transfer_account(transfer, job->reader);
	return !transfer->failed;
}

bool job_send(int channel, const struct job *job)
{
	return transfer_job(&(struct transfer){ channel }, job, NULL);
}

bool job_receive(int channel, image_download_fn *download, struct job *ret)
{
	*ret = (struct job){ 0 };
	return transfer_job(&(struct transfer){ channel, .receiving = true }, ret, download);
}
