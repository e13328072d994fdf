# SPDX-License-Identifier: Apache-2.0
"""One exception for each `error.code` of the command."""

from __future__ import annotations

from typing import Any


class Error(Exception):
    """A failure of the command. Its text is for people; programs read `code` and `reason`."""

    code = ""

    def __init__(self, message: str, reason: str = "", remedy: str | None = None,
                 retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.remedy = remedy
        self.retry_after_s = retry_after_s


class UsageError(Error):
    """An argument is not valid."""
    code = "usage"


class BadImage(Error):
    """The image is damaged, unsigned, or built for another board."""
    code = "bad-image"


class Unavailable(Error):
    """This node has no such type, board, IP or lease."""
    code = "unavailable"


class VendorError(Error):
    """The vendor's plugin or tool failed."""
    code = "vendor"


class FenceError(Error):
    """The process could not be fenced."""
    code = "fence"


class InternalError(Error):
    """fpgalease itself failed."""
    code = "internal"


class IoError(Error):
    """The store, a disk or the network failed."""
    code = "io"


class Busy(Error):
    """The boards cannot be had now."""
    code = "busy"


class Cancelled(Error):
    """The call was interrupted, or its lease was ended."""
    code = "cancelled"


class Refused(Error):
    """Policy forbids it, or the caller lacks the right."""
    code = "refused"


class Stale(Error):
    """A later lease has this id."""
    code = "stale"


class ConfigError(Error):
    """The node's configuration is wrong."""
    code = "config"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def from_json(fields: dict[str, Any]) -> Error:
    error = _BY_CODE.get(fields["code"], Error)(
        fields["message"], fields["reason"], fields["remedy"], fields.get("retry_after_s"))
    error.code = fields["code"]
    return error
