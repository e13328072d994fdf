# SPDX-License-Identifier: Apache-2.0
"""What an entry of commands.py can say. Texts are Markdown, limited to `code` and links."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Flag:
    """A flag or an operand. Its name is also its key in a request to the library."""

    name: str
    value: str = ""  # the value's name in the help; a flag without one is a switch
    text: str = ""
    # What a shell offers for the value: file, directory, user, pid or request, or a field whose
    # values `status` shows, which is one of id, container, ip and type.
    offer: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # each value, and what it means
    alias: str = ""  # another name for it, which the help and the manual show first
    from_environment: str = ""  # the variable that has its default
    repeats: bool = False
    required: bool = False  # shown so in the synopsis; the operation checks a flag's presence
    excludes: Sequence[str] = ()  # flags that the parser refuses beside this one
    own: bool = False  # the command handles it, and does not pass it on in the request


@dataclass(frozen=True)
class Operation:
    """What the engine runs for a request."""

    function: str  # declared in commands/operations.h
    traits: str = "0"  # who may call it, and so on: the constants in commands/operations.c
    extra_keys: Sequence[str] = ()  # keys that it takes beyond the command's flags


@dataclass(frozen=True)
class Command:
    name: str  # one word such as "run", or two such as "ip list"
    summary: str
    details: str = ""  # paragraphs, with empty lines between them
    example: str = ""
    flags: Sequence[Flag] = ()
    operand: Flag | None = None  # the words that are not flags; at least one is required
    executes: bool = False  # the first word that is not a flag starts a program
    json: str = ""  # the fields of its result
    operation: Operation | None = None
    # One of these two, declared in cli/commands.h. `show` prints the operation's result in words,
    # and `act` carries out a command that needs more than that.
    show: str = "NULL"
    act: str = "NULL"
    failure_status: str = "0"  # if not 0, the exit status of every failure
