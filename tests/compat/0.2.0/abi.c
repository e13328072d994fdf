/* SPDX-License-Identifier: Apache-2.0 */
/* What 0.2.0 adds for programs and plugins to rely on. A break of any of it fails to compile. */
#include "../0.1.0/abi.c" /* NOLINT(bugprone-suspicious-include) */

SAME(FPGALEASE_PLUGIN_EXACT_IDENTITY, 8);

FUNCTION(fpgalease_error_reason, const char *(const struct fpgalease *));
FUNCTION(fpgalease_error_remedy, const char *(const struct fpgalease *));
FUNCTION(fpgalease_request_cancel, void(struct fpgalease_request *));

SAME(offsetof(struct fpgalease_host, claim_card), sizeof(struct then_host));
FUNCTION(((struct fpgalease_host *)0)->claim_card, bool (*)(const struct fpgalease_host *));
