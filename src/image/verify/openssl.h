/* SPDX-License-Identifier: Apache-2.0 */
/* The libcrypto to load: the one whose headers we were built with. */
#pragma once

#include <openssl/evp.h>
#include <openssl/macros.h>

#define LIBCRYPTO_SONAME "libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)
#define LIBCRYPTO_PACKAGE "OpenSSL (libssl3)"
