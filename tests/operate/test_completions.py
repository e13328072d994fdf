"""The installed completions, in the real shells, against the command's own --help."""

import os
import subprocess

import pytest
from operate.command import Terminal, commands, flags_of
from support.paths import PREFIX

BASH = """. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _fpgalease; printf '%s\\n' "${COMPREPLY[@]}" """

# zsh completes only in its line editor. Each match that it is given is noted on the way.
ZSH = """
fpath=(%s $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  local -a found
  (( ${@[(I)-[ADO]]} )) || builtin compadd -O found "$@"
  offered+=($found)
  builtin compadd "$@"
}
probe() { offered=(); zle complete-word; BUFFER=; print -r -- "<offered ${offered[*]}>" }
unsetopt auto_list
zle -N probe; bindkey -e; bindkey '^I' probe; PS1='ready> '
"""


@pytest.fixture(params=["bash", "zsh"])
def complete(request, node):
    """Gives the set of words that are offered at the end of a line."""
    node.configure()
    (node.dir / "own.bin").touch()
    if request.param == "bash":
        yield lambda line: set(subprocess.run(
            ["bash", "-c", BASH, PREFIX / "share/bash-completion/completions/fpgalease", line],
            env={**os.environ, "FPGALEASE_CONFIG": str(node.config)}, cwd=node.dir, check=True,
            capture_output=True, text=True).stdout.split())
        return
    (node.dir / ".zshrc").write_text(ZSH % (PREFIX / "share/zsh/site-functions") + f"cd {node.dir}")
    with Terminal(["zsh", "-d"], 500, ZDOTDIR=node.dir, FPGALEASE_CONFIG=node.config) as terminal:
        terminal.expect("ready> ")

        def in_zsh(line):
            terminal.seen = b""
            terminal.type(line + "\t")
            return set(terminal.expect("<offered (.*)>")[1].split())

        yield in_zsh


def test_commands_and_flags_are_those_of_the_help(complete):
    assert complete("fpgalease ") == {name.split()[0] for name in commands()}
    assert complete("fpgalease --config node-resource.ini ip ") == {
        name.split()[1] for name in commands() if name.startswith("ip ")}
    for name in commands():
        assert complete(f"fpgalease {name} --") == set(flags_of(name)), name


def test_values(complete, node):
    node.start("c0", "--request", "MCP=1")
    assert complete("fpgalease drain ") == set(node.boards())
    assert complete("fpgalease post-complete --container ") == {"c0"}
    assert complete("fpgalease history --container=") == {"c0"}
    assert {word.rstrip("=") for word in complete("fpgalease run --request ")} == {"MCP", "DCP"}
    assert complete("fpgalease export yarn-") == {"yarn-attributes", "yarn-resources"}
    assert complete("fpgalease ip inspect ow") == {"own.bin"}
    assert complete("fpgalease run --request MCP=1 --image ow") == {"own.bin"}
    assert "promtool" in complete("fpgalease run --request MCP=1 -- promto")
    assert {word[-1] for word in complete("fpgalease resume 122:")} == {"0", "1"}
    assert complete("fpgalease pre-start --fence ") == {"later"}
    assert complete("fpgalease --json history --usage --board ") == set(node.boards())
