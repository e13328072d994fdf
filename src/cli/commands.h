/* SPDX-License-Identifier: Apache-2.0 */
/* The functions named in commands/table/commands.py. Each returns 0, or -1 with call->err set. */
#pragma once

#include "cli/call.h"

int act_enter(struct call *call);
int act_export(struct call *call);
int act_history(struct call *call);
int act_run(struct call *call);
int act_status(struct call *call);

int show_board(struct call *call, const struct fpgalease_result *board);
int show_bootstrap(struct call *call, const struct fpgalease_result *status);
int show_doctor(struct call *call, const struct fpgalease_result *result);
int show_init(struct call *call, const struct fpgalease_result *result);
int show_ip_add(struct call *call, const struct fpgalease_result *result);
int show_ip_inspect(struct call *call, const struct fpgalease_result *result);
int show_ip_rm(struct call *call, const struct fpgalease_result *result);
int show_ip_list(struct call *call, const struct fpgalease_result *result);
int show_ip_prefetch(struct call *call, const struct fpgalease_result *result);
int show_ip_prune(struct call *call, const struct fpgalease_result *result);
int show_acquire(struct call *call, const struct fpgalease_result *lease);
int show_lease(struct call *call, const struct fpgalease_result *lease);
int show_metrics(struct call *call, const struct fpgalease_result *result);
int show_plugin_check(struct call *call, const struct fpgalease_result *result);
int show_release(struct call *call, const struct fpgalease_result *result);
int show_teardown(struct call *call, const struct fpgalease_result *result);

/* The formats of `export`: each prints to call->out, given the result of "status". */
int export_cdi(struct call *call, const struct fpgalease_result *status);
int export_slurm_gres(struct call *call, const struct fpgalease_result *status);
int export_yarn_attributes(struct call *call, const struct fpgalease_result *status);
int export_yarn_resources(struct call *call, const struct fpgalease_result *status);
