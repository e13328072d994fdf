# SPDX-License-Identifier: Apache-2.0
"""Fills in the generated parts of the manual's pages, and turns a page into a man page."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from commands import COMMANDS, COMMON, GLOBAL_FLAGS, REQUEST, SECTIONS
from model import Command, Flag


def paragraphs(text: str) -> list[str]:
    """Each paragraph of a text, on one line."""
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def one_line(text: str) -> str:
    return " ".join(text.split())


def without_links(text: str) -> str:
    """Names the other page of the manual in place of each link to it."""
    def name(link: re.Match[str]) -> str:
        words, page = link.groups()
        return page if page == f"{words}.md" else f"{words} (see {page})" if page else words

    return re.sub(r"\[([^][]+)\]\(([\w./-]*)(?:#[\w-]+)?\)", name, text)


def spelling(flag: Flag) -> str:
    return f"--{flag.alias or flag.name} {flag.value}".strip()


def takes_request(command: Command) -> bool:
    return all(flag in command.flags for flag in REQUEST)


def synopsis(command: Command, request: str, optional: str = "") -> str:
    """What follows the command's name. `optional`, if given, stands for its optional flags."""
    flags = particular_flags(command)
    others = [f"[{spelling(flag)}]" for flag in flags if not flag.required]
    words = [spelling(flag) for flag in flags if flag.required]
    if command.operand:
        words.insert(0, command.operand.value + "..." * command.operand.repeats)
    if takes_request(command):
        words.append(request)
    words += [optional] if optional and (len(others) > 3 or takes_request(command)) else others
    return " ".join(words + ["[-- PROGRAM [ARG]...]"] * command.executes)


def particular_flags(command: Command) -> list[Flag]:
    """Its flags, less those that REQUEST stands for."""
    return [flag for flag in command.flags if not (takes_request(command) and flag in REQUEST)]


def flag_text(flag: Flag) -> str:
    excluded = " or ".join(f"`--{name}`" for name in flag.excludes)
    return one_line(flag.text) + (f" Not with {excluded}." if excluded else "")


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
             for row in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def flag_table(flags: Iterable[Flag]) -> str:
    return table(["Flag", "Meaning"], ([f"`{spelling(flag)}`", flag_text(flag)] for flag in flags))


def command_blocks(command: Command) -> list[str]:
    usage = f"fpgalease {command.name} {synopsis(command, '[REQUEST]')}"
    # A line is broken only before a flag, never between a flag and its value.
    joined = re.sub(r" (?!\[?--)", "\0", usage.strip())
    lines = textwrap.wrap(joined, 80, subsequent_indent="    ", break_on_hyphens=False)
    usage = textwrap.indent("\n".join(lines), "    ").replace("\0", " ")
    blocks = [f"### {command.name}", usage]
    blocks += [textwrap.fill(text, 120, break_on_hyphens=False)
               for text in paragraphs(f"{command.summary}. {command.details}")]
    if command.operand and command.operand.choices:
        choices = command.operand.choices.items()
        blocks.append(table([command.operand.value, "Meaning"],
                            ([f"`{word}`", text] for word, text in choices)))
    own = [flag for flag in particular_flags(command) if flag not in REQUEST + COMMON]
    if own:
        blocks.append(flag_table(own))
    if command.example:
        blocks += ["For example:", f"    {command.example}"]
    return blocks


def results() -> str:
    names: dict[str, list[str]] = {}
    for command in COMMANDS:
        if command.json:
            names.setdefault(one_line(command.json), []).append(f"`{command.name}`")
    return table(["Command", "Fields"], ([", ".join(names[fields]), fields] for fields in names))


def reasons(header: str) -> str:
    rows = re.findall(r'X\(\w+,\s*"([^"]+)",\s*(\w+),\s*"(.+)"\)', header)
    return table(["`reason`", "`code`", "Meaning"],
                 ([f"`{word}`", f"`{code.lower().replace('_', '-')}`", text]
                  for word, code, text in rows))


def fill(page: str, parts: Mapping[str, str]) -> str:
    """The page, with what stands between <!-- generated: NAME --> and <!-- end --> made anew."""
    return re.sub(r"(<!-- generated: (.*?) -->).*?(<!-- end -->)",
                  lambda part: f"{part[1]}\n\n{parts[part[2]]}\n\n{part[3]}", page, flags=re.DOTALL)


def reference(page: str, reasons_header: str) -> str:
    commands = []
    for title, section in SECTIONS.items():
        commands.append(f"## {title}")
        commands += [block for command in section for block in command_blocks(command)]
    parts = {"global flags": flag_table(GLOBAL_FLAGS), "request": flag_table(REQUEST),
             "common flags": flag_table(COMMON),
             "commands": "\n\n".join(commands), "results": results(),
             "reasons": reasons(reasons_header)}
    return fill(page, parts)


def scdoc_text(text: str) -> str:
    escaped = re.sub(r"([\\*_])", r"\\\1", without_links(one_line(text)))
    return re.sub(r"^([-.|[#;])", r"\\\1", escaped.replace("`", "*"))


def scdoc_row(row: str) -> str:
    """A row of a table becomes a term with its last cell indented beneath it."""
    cells = [cell.replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]
    term = cells[0] + "".join(f" ({cell.strip()})" for cell in cells[1:-1])
    return f"{scdoc_text(term)}\n\t{scdoc_text(cells[-1])}"


def scdoc_block(block: str) -> str:
    if block.startswith("### "):
        return block[1:]
    if block.startswith("## "):
        return block[1:].upper()
    if block.startswith("    "):
        return "\n".join(f"\t{scdoc_text(line)}" for line in block.splitlines())
    if block.startswith("- "):
        return "\n".join(f"- {scdoc_text(item)}" for item in block[2:].split("\n- "))
    if block.startswith("|"):
        return "\n\n".join(map(scdoc_row, block.splitlines()[2:]))
    return scdoc_text(block)


def man_page(frame: str, page: str) -> str:
    """The frame, in scdoc's format, with the page from its first section on for @REFERENCE@."""
    blocks = page[page.index("\n## ") + 1:].split("\n\n")
    return frame.replace("@REFERENCE@", "\n\n".join(
        scdoc_block(block) for block in blocks if not block.startswith("<!--")))
