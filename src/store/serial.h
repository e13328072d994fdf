/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How a store that was restored from an older copy is noticed. Each synced transaction, such as the
 * one that hands a board over, raises the store's serial number, and the file state_dir/serial
 * repeats the number afterwards. So only a store that was set back has a lower one than the file.
 */
#pragma once

#include <stdint.h>

/* 0 if there is no such file. */
int64_t serial_read(const char *state_dir);
/* Under the store's write lock. If it fails, the file stays behind until the next one. */
void serial_write(const char *state_dir, int64_t serial);
