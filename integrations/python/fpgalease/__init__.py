# SPDX-License-Identifier: Apache-2.0
"""Leases FPGA boards through the fpgalease command. docs/python.md is the reference."""

from ._command import command
from ._errors import (BadImage, Busy, Cancelled, ConfigError, Error, FenceError, InternalError,
                      IoError, Refused, Stale, Unavailable, UsageError, VendorError)
from ._lease import Board, Device, Lease, acquire

__all__ = [
    "acquire", "command", "Lease", "Board", "Device",
    "Error", "BadImage", "Busy", "Cancelled", "ConfigError", "FenceError", "InternalError",
    "IoError", "Refused", "Stale", "Unavailable", "UsageError", "VendorError",
]
