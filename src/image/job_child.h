/* SPDX-License-Identifier: Apache-2.0 */
/* The child's side of a job. */
#pragma once

#include "image/job_channel.h"
#include "image/search/search.h"

/*
 * Passes log and progress to the parent. Asking it whether the job is cancelled is also the
 * child's sign of life, so all long work must do that often.
 */
extern const struct observer job_observer;

/* The query for the job's IP or file, on one of its types. */
struct image_query job_query(const struct job *job, const struct catalog_type *type);
void job_tell(const struct job_message *message);
/* Sends `done`, a MESSAGE_DONE, with the pin of its image if it has one. */
_Noreturn void job_finish(const struct job *job, const struct job_message *done);
