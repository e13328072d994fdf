# SPDX-License-Identifier: Apache-2.0
"""Writes the table as C, for the command and the engine, and as code for the two shells."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from shlex import join, quote

from commands import COMMANDS, GLOBAL_FLAGS, GROUPS, LIBRARY_ONLY, SECTIONS
from manual import flag_text, paragraphs, synopsis, without_links
from model import Command, Flag

C_HEADING = "/* Made from src/commands/table/commands.py. Edit that file, not this one. */\n"


def plain(text: str) -> str:
    return without_links(text).replace("`", "")


def c_text(text: str) -> str:
    literal = json.dumps(plain(text)) if text else "NULL"
    return literal.replace("SYSCONFDIR/fpgalease/node-resource.ini", '" DEFAULT_CONFIG "')


def c_list(item_type: str, items: Sequence[str]) -> str:
    return f"(const {item_type} *const[]){{ {', '.join(items)}, NULL }}" if items else "NULL"


def c_flag(flag: Flag) -> str:
    excludes = c_list("char", [c_text(name) for name in flag.excludes])
    return (f"{{ .name = {c_text(flag.name)}, .value = {c_text(flag.value)}, "
            f".alias = {c_text(flag.alias)}, "
            f".from_environment = {c_text(flag.from_environment)}, "
            f".help = {c_text(flag_text(flag))}, .excludes = {excludes}, "
            f".repeats = {flag.repeats:d}, .own = {flag.own:d} }}")


def help_details(command: Command) -> str:
    parts = paragraphs(command.details)
    if command.operand and command.operand.choices:
        choices = [f"  {word:17}{text}" for word, text in command.operand.choices.items()]
        parts.append("\n".join([f"{command.operand.value} is one of:", *choices]))
    if command.example:
        parts.append(f"Example: {command.example}")
    return "\n\n".join(parts)


def c_command(command: Command, section: str) -> str:
    pointer = "\n\t\t\t&(const struct flag)"
    fields = {
        "name": c_text(command.name),
        "section": c_text(section),
        "synopsis": c_text(synopsis(command, "[--request TYPE=N[:IP]]...", "[FLAG]...")),
        "summary": c_text(command.summary),
        "details": c_text(help_details(command)),
        "flags": c_list("struct flag", [pointer + c_flag(flag) for flag in command.flags]),
        "operand": pointer + c_flag(command.operand) if command.operand else "NULL",
        "executes": f"{command.executes:d}",
        "failure_status": command.failure_status,
        "act": command.act,
        "show": command.show,
    }
    return "{\n" + "".join(f"\t\t.{name} = {value},\n" for name, value in fields.items()) + "\t}"


def c_array(declaration: str, items: Sequence[str]) -> str:
    rows = "".join(f"\t{item},\n" for item in items)
    return f"\nconst struct {declaration}[] = {{\n{rows}\t{{ NULL }},\n}};\n"


def command_table() -> str:
    return (C_HEADING + '#include "cli/commands.h"\n#include "paths.h"\n'
            + c_array("flag global_flags", [c_flag(flag) for flag in GLOBAL_FLAGS])
            + c_array("command commands", [c_command(command, title) for title in SECTIONS
                                           for command in SECTIONS[title]]))


def request_keys(command: Command) -> list[str]:
    flags = [*command.flags, *filter(None, [command.operand])]
    return [flag.name + "*" * flag.repeats for flag in flags if not flag.own]


def operation_rows() -> str:
    """The rows of the table in commands/operations.c."""
    rows = [(command.name, command.operation, request_keys(command))
            for command in COMMANDS if command.operation]
    rows += [(name, operation, []) for name, operation in LIBRARY_ONLY.items()]
    return C_HEADING + "".join(
        f'{{ "{name}", {operation.function}, "{" ".join([*keys, *operation.extra_keys])}", '
        f"{operation.traits} }},\n" for name, operation, keys in rows)


def levels() -> Iterator[tuple[str, dict[str, str]]]:
    """The words after which a command's name goes on, with each word that may come next."""
    for group in "", *GROUPS:
        following = {}
        for command in COMMANDS:
            if not group or command.name.startswith(f"{group} "):
                word, *rest = command.name[len(group):].split()
                following[word] = GROUPS[word] if rest else command.summary
        yield group, following


def offer(flag: Flag) -> str:
    """What the shell offers for the flag's value, as the completion scripts take it."""
    return f"words {' '.join(flag.choices)}" if flag.choices else flag.offer or "nothing"


def with_aliases(flags: Sequence[Flag]) -> list[Flag]:
    return [*flags, *(replace(flag, name=flag.alias) for flag in flags if flag.alias)]


def bash_flags(flags: Sequence[Flag]) -> str:
    return " ".join(f"[--{flag.name}]={quote(offer(flag) if flag.value else '')}"
                    for flag in with_aliases(flags))


def bash_table() -> str:
    lines = [f"flags=({bash_flags(GLOBAL_FLAGS)})", 'case "$*" in']
    lines += [f"{quote(group)}) names=({join(following)}) ;;" for group, following in levels()]
    for command in COMMANDS:
        operand = ("program" if command.executes else
                   offer(command.operand) if command.operand else "nothing")
        lines.append(f"{quote(command.name)}) operand={quote(operand)} "
                     f"flags+=({bash_flags(command.flags)}) ;;")
    return "\n\t".join([*lines, "esac"])


def zsh_value(flag: Flag) -> str:
    return ":" + flag.value.replace(":", r"\:") + f":{{_fpgalease_offer {offer(flag)}}}"


def zsh_flag(flag: Flag) -> str:
    sentence = re.sub(r"[][:]", r"\\\g<0>", plain(flag_text(flag)).split(". ")[0].rstrip("."))
    return (f"{'*' * flag.repeats}--{flag.name}"
            + (f"=[{sentence}]{zsh_value(flag)}" if flag.value else f"[{sentence}]"))


def zsh_table() -> str:
    lines = [f"specs=({join(map(zsh_flag, GLOBAL_FLAGS))})", 'case "$*" in']
    for group, following in levels():
        names = [f"{word}:{summary}" for word, summary in following.items()]
        lines.append(f"{quote(group)}) names=({join(names)}) ;;")
    for command in COMMANDS:
        specs = [zsh_flag(flag) for flag in with_aliases(command.flags)]
        if command.executes:
            specs += ["(-)1:program:_command_names -e", "*::argument:_normal"]
        if command.operand:
            specs.append("*" * command.operand.repeats + zsh_value(command.operand))
        lines.append(f"{quote(command.name)}) specs+=({join(specs)}) ;;")
    return "\n  ".join([*lines, "esac"])
