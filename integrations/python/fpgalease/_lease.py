# SPDX-License-Identifier: Apache-2.0
"""A lease of this process, and its boards."""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._command import command
from ._errors import Refused, Unavailable


@dataclass(frozen=True)
class Device:
    kind: str
    major: int
    minor: int
    path: str | None


@dataclass(frozen=True)
class Board:
    id: str
    name: str | None
    type: str
    ip: str | None
    sha256: str | None
    console: str | None
    model: str | None
    part: str | None
    card: str | None
    labels: dict[str, str]
    devices: list[Device]


def _known_fields(kind: type, fields: dict[str, Any]) -> dict[str, Any]:
    return {name: fields[name] for name in kind.__annotations__}


def _read_board(fields: dict[str, Any]) -> Board:
    devices = [Device(**_known_fields(Device, it)) for it in fields["devices"]]
    return Board(**_known_fields(Board, {**fields, "devices": devices}))


class Lease:
    """What acquire() gives. Its attributes are as of the last call that was made through it."""

    def __init__(self, result: dict[str, Any]) -> None:
        self.id: str = result["container"]
        self._read(result)

    def _read(self, result: dict[str, Any]) -> None:
        self.json = result
        self.boards = [_read_board(it) for it in result["boards"]]
        self.env: dict[str, str] = result["env"]
        self.time_left_s: float | None = result["time_left_s"]

    def load(self, ip: str | None = None, *, image: str | os.PathLike[str] | None = None,
             board: str | Sequence[str] | None = None, reprogram: bool = False) -> None:
        """Programs the boards with an IP of the repository, or with a file of your own."""
        self._read(command("load", lease=self.id, ip=ip, image=image and os.fspath(image),
                           board=board, reprogram=reprogram))

    def reset(self, *, board: str | Sequence[str] | None = None) -> None:
        """Power-cycles or resets the boards, and loads their image again."""
        self._read(command("reset", lease=self.id, board=board))

    def extend(self, by: str) -> None:
        """Adds a duration, such as "30m", to the time left."""
        self._read(command("extend", lease=self.id, by=by))

    def release(self) -> None:
        """Ends the lease, unless it has ended. Processes started under it are killed."""
        _release(self.id)

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<Lease {self.id} of {', '.join(it.name or it.id for it in self.boards)}>"


def _release(lease: str) -> None:
    try:
        command("release", lease=lease)
    except Unavailable:
        pass


def _require_access(lease: Lease) -> None:
    """`join` opens the fence, but cannot change what a running process sees in /dev."""
    for path in (device.path for board in lease.boards for device in board.devices):
        if path and os.path.exists(path) and not os.access(path, os.R_OK | os.W_OK):
            remedy = 'have root give it GROUP="fpgalease", MODE="0660" in a udev rule'
            raise Refused(f"the mode of {path} does not let this user open it; {remedy}",
                          "privilege", remedy)


def _pairs(given: Mapping[str, str | None] | Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(given, Mapping):
        return [key if value is None else f"{key}={value}" for key, value in given.items()]
    return given


def acquire(request: str | Sequence[str] | None = None, *,
            board: str | Sequence[str] | None = None,
            where: Mapping[str, str | None] | str | Sequence[str] | None = None,
            ip: str | None = None, image: str | os.PathLike[str] | None = None,
            time: str | None = None, wait: str | None = None,
            tags: Mapping[str, str] | None = None,
            whole_card: bool = False, reprogram: bool = False) -> Lease:
    """Leases boards, and lets this process open them until the lease is released or it ends.

    The arguments are the flags of `fpgalease acquire`.
    """
    # The command's own ids are used again, so a late release could end somebody's next lease.
    name = f"py-{secrets.token_hex(4)}"
    result = command("acquire", lease=name, while_pid=os.getpid(), request=request, board=board,
                     where=_pairs(where), ip=ip, image=image and os.fspath(image), time=time,
                     wait=wait, tag=_pairs(tags), whole_card=whole_card, reprogram=reprogram)
    try:
        command("join", lease=name, pid=os.getpid())
        lease = Lease(result)
        _require_access(lease)
    except BaseException:
        _release(name)
        raise
    return lease
