"""Fail on shell that macOS lacks: what came after bash 3.2, and options that only GNU's tools have.

Usage: tools/check_shell.py SCRIPT...
"""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

NAME = r"[A-Za-z_]\w*"
PARAMETER = rf"\$\{{!?(?:{NAME}|\d+|[@*])(?:\[[^]]*\])?"
WORDS = r"(?:\s+[^\s|;&]+)*?\s+"  # a command's arguments, up to the one that matters
LACKING = {
    r"\b(?:mapfile|readarray|coproc|compopt)\b": "bash 3.2 lacks this builtin",
    r"\b(?:declare|local|typeset|readonly)(?:\s+-\w+)*\s+-\w*[Aglnu]": "bash 3.2 lacks this attribute",
    rf"{PARAMETER}(?:[,^]|@[A-Za-z]\}})": "bash 3.2 lacks this expansion",
    rf"(?:\$\{{{NAME}\[\s*-\d|\b{NAME}\[-\d+\]=|{PARAMETER}:[^:}}=?+-][^:}}]*:\s*-\d)": "bash 3.2 lacks this index",
    r"\$\{[@*]\}": 'with no arguments this is unbound in bash 3.2; write "$@"',
    rf"&>>|\|&|;;?&|(?<!\$)\{{{NAME}\}}[<>]": "bash 3.2 lacks this operator",
    r"(?:\[\[?|\btest|&&|\|\|)\s+(?:!\s+)?-[vR]\s": "bash 3.2 lacks this test",
    r"\{\w+\.\.\w+\.\.\d+\}|\{0\d+\.\.": "bash 3.2 lacks steps and padding in braces",
    rf"\bshopt{WORDS}(?:globstar|lastpipe|inherit_errexit|globasciiranges)": "bash 3.2 lacks this option",
    rf"\bwait\s+-[nfp]|\bread{WORDS}-(?:\w*[iN]\b|t\s*\d*\.\d)": "bash 3.2 lacks this option",
    r"%\([^)]*\)T|\$'[^']*\\[uU]": "bash 3.2 lacks this format",
    r"\$\{?(?:BASHPID|EPOCHSECONDS|EPOCHREALTIME|SRANDOM|BASH_ARGV0)\b": "bash 3.2 lacks this variable",
    r"(?:^\s*\.|\bsource)\s+<\(": "bash 3.2 cannot source a pipe",
    r"\bwc\s+-": "BSD's wc pads its count with spaces; count an array",
    r"(?:^|[|;&(]|\b(?:then|do|exec))\s*(?:nproc|tac|shuf|timeout|realpath|flock|\w+\dsum)\b": "macOS lacks this",
    rf"\b(?:sed{WORDS}-[irz]|grep{WORDS}-\w*P|readlink{WORDS}-[fem]|date{WORDS}-d|stat{WORDS}-c|xargs{WORDS}-d"
    rf"|find{WORDS}-(?:printf|regextype)|(?:cp|mv|ln){WORDS}-\w*[tT]|ln{WORDS}-\w*r|head\s+-[nc]\s*-\d+)\b"
    rf"|\b(?:cp|mv|ln|rm|mkdir|sed|head|tail|cut|date|mktemp){WORDS}--[a-z]": "only GNU's tool has this option",
}
GUARDED = re.compile(rf'\$\{{({NAME})\[@\]\+"\$\{{\1\[@\][^}}]*\}}"\}}')
# An array that starts with a plain or quoted word, and no pattern, has at least that word.
FILLED = re.compile(r"""\s*(?:[\w./=-]|"(?:(?!\[@\]|\$\{?@)[^"])*")+(?:\s|\))""")


def code_of(script: Path) -> list[str]:
    """The script's lines, without comments."""
    return [re.sub(r"(?:^|\s)#(?:\s|!|$).*", "", line) for line in script.read_text(encoding="utf-8").splitlines()]


def never_empty(lines: Sequence[str]) -> set[str]:
    """The arrays to which every assignment in these lines gives an element."""
    starts = [(found[1], line[found.end() :]) for line in lines for found in re.finditer(rf"\b({NAME})=\(", line)]
    return {name for name, _ in starts} - {name for name, rest in starts if not FILLED.match(rest)}


def faults(scripts: Sequence[Path]) -> Iterator[str]:
    """A script without a #! line is sourced, so its arrays count in every other."""
    sourced = [line for script in scripts if not script.read_bytes().startswith(b"#!") for line in code_of(script)]
    for script in scripts:
        lines = code_of(script)
        filled = never_empty([*lines, *sourced])
        for number, line in enumerate(lines, 1):
            for pattern, reason in LACKING.items():
                if found := re.search(pattern, line):
                    yield f"{script}:{number}: {found[0].strip()}: {reason}"
            for name in re.findall(rf"\$\{{({NAME})\[[@*]\](?!:?[-+])", GUARDED.sub("", line)):
                if name not in filled:
                    remedy = f'${{{name}[@]+"${{{name}[@]}}"}}'
                    yield f"{script}:{number}: if {name} is empty, it is unbound in bash 3.2; write {remedy}"


if __name__ == "__main__":
    sys.exit("\n".join(faults([Path(name) for name in sys.argv[1:]])) or None)
