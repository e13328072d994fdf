/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeps two nodes from sharing one state_dir. Each would take the other's call for a reboot, and
 * end leases that still run. The file state_dir/boots lists the latest boots that used the
 * directory, newest first, each as a line with its id and the host's name.
 */
#pragma once

#include "util/error.h"

/* Fails if another node uses the directory. */
int boots_check(const char *state_dir, const char *boot_id, struct error *err);
/* After that. If it fails, the next call tries again. */
void boots_record(const char *state_dir, const char *boot_id);
bool is_on_network_file_system(const char *path);
