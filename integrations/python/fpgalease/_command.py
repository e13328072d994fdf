# SPDX-License-Identifier: Apache-2.0
"""Runs the command, and reads its JSON."""

from __future__ import annotations

import json
import subprocess
from typing import Any

from ._errors import InternalError, Unavailable, from_json


def command(*words: str, **flags: object) -> dict[str, Any]:
    """The JSON result of `fpgalease WORDS --FLAG=VALUE…`, or its error as an exception.

    True gives a bare flag, None and False leave it out, and a list or tuple repeats it. Warnings
    and the place in the queue go to this process's standard error.
    """
    argv = ["fpgalease", "--json", *words]
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is not None and value is not False:
                argv.append(flag if value is True else f"{flag}={value}")
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    except FileNotFoundError:
        remedy = "install the package fpgalease"
        raise Unavailable(f"there is no fpgalease command in $PATH; {remedy}", "not-installed",
                          remedy) from None
    try:
        result: dict[str, Any] = json.loads(done.stdout)
    except ValueError:
        raise InternalError(f"fpgalease ended with status {done.returncode} and no result",
                            "resources") from None
    if "error" in result:
        raise from_json(result["error"])
    return result
