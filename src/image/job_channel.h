/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a job's parent and child say to each other, over a socket that keeps message boundaries.
 * Both are the same release on the same machine, so structures are sent as they are.
 */
#pragma once

#include "image/job.h"

#define JOB_CHANNEL_FD 3 /* in the child */

enum job_message_kind {
	MESSAGE_ALIVE,
	MESSAGE_LOG,
	MESSAGE_PROGRESS,
	MESSAGE_ENTRY,
	MESSAGE_WARNING,
	MESSAGE_DOWNLOAD, /* the parent runs the plugin, and answers with MESSAGE_DONE */
	MESSAGE_DONE,
};

struct job_message {
	enum job_message_kind kind;
	union {
		struct {
			int priority;
			char text[1280];
		} log;
		struct {
			uint64_t done, total;
			char subject[ID_SIZE];
		} progress;
		struct {
			struct catalog_entry entry;
			char source[PATH_MAX];
		} listed;
		struct error warning;
		struct {
			size_t type; /* an index into the job's types */
			char ip[ID_SIZE], path[PATH_MAX];
		} download;
		struct {
			int returned;
			struct error error;
			union job_result result;
		} done;
	};
};

/* `fd` goes with it unless it is -1. ALIVE and PROGRESS are dropped if the socket is full. */
bool job_message_send(int channel, const struct job_message *message, int fd);
/* False if the other side has gone. *fd gets the descriptor that came with it, or -1. */
bool job_message_receive(int channel, struct job_message *ret, int *fd);

/* The job, with those settings that concern images. */
bool job_send(int channel, const struct job *job);
/* Its memory is never freed. The types whose plugin can download get `download`. */
bool job_receive(int channel, image_download_fn *download, struct job *ret);
