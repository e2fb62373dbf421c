"""Checks that each code block in the docs is the text of a file that the tests compile.

The line before a block is `<!-- from path -->` for a whole file, or `<!-- from path#name -->` for
the lines between the comments `[name]` and `[/name]`. Indentation and marker lines are ignored.
A link to a file of the project must lead to one.
With --update, the blocks are rewritten from their files.
"""

import argparse
import difflib
import re
import sys
import textwrap
from pathlib import Path

CODE_LANGUAGES = {"c", "h", "cpp", "c++", "cxx", "hpp", "cu", "cuda", "python", "py", "python3"}
BLOCK = re.compile(
    r"^(?: *<!-- from (?P<source>\S+) -->\n+)?"
    r"(?P<indent> *)(?P<fence>```+|~~~+) *(?P<language>[\w+]*).*\n"
    r"(?P<code>(?:.*\n)*?) *(?P=fence) *$",
    re.MULTILINE,
)
LINK = re.compile(r"\]\((?![a-z]+:)(?P<path>[\w./-]+\.\w+)(?:#[\w-]*)?\)")
MARKER = re.compile(r"\s*(?:/\*|//|#|<!--)\s*\[(/?[\w.-]+)\]\s*(?:\*/|-->)?\s*")


def source_lines(root: Path, source: str) -> list[str]:
    """The lines that `path` or `path#name` stands for."""
    path, _, name = source.partition("#")
    if not (root / path).is_file():
        raise LookupError(f"there is no file {path}")
    lines = (root / path).read_text(encoding="utf-8").splitlines()
    markers = [found[1] if (found := MARKER.fullmatch(line)) else None for line in lines]
    first, last = 0, len(lines)
    if name:
        if markers.count(name) != 1 or markers.count(f"/{name}") != 1:
            raise LookupError(f"{path} needs one [{name}] and one [/{name}]")
        first, last = markers.index(name), markers.index(f"/{name}")
    return [lines[at] for at in range(first, last) if not markers[at]]


def essence(lines: list[str]) -> list[str]:
    """The lines without indentation, and without the blank ones."""
    return [line.strip() for line in lines if line.strip()]


def problem_of(root: Path, block: re.Match[str]) -> str | None:
    """What is wrong with a block, if anything."""
    if not block["source"]:
        is_code = block["language"].lower() in CODE_LANGUAGES
        return "the code block has no <!-- from path#name --> line" if is_code else None
    try:
        expected = essence(source_lines(root, block["source"]))
    except LookupError as error:
        return str(error)
    actual = essence(block["code"].splitlines())
    if actual == expected:
        return None if actual else "the code block is empty"
    changes = difflib.unified_diff(actual, expected, "page", block["source"], lineterm="", n=1)
    return "\n".join(["the code block differs from its file; --update rewrites it", *changes])


def updated(root: Path, block: re.Match[str]) -> str:
    """The block, with the present text of its file."""
    if not block["source"] or not problem_of(root, block):
        return block[0]
    code = textwrap.dedent("\n".join(source_lines(root, block["source"]))).strip("\n") + "\n"
    head = block.string[block.start() : block.start("code")]
    tail = block.string[block.end("code") : block.end()]
    return head + textwrap.indent(code, block["indent"]) + tail


def main() -> int:
    """Prints each wrong block, and returns the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--update", action="store_true")
    parser.add_argument("pages", type=Path, nargs="*", help="README.md and docs/*.md by default")
    arguments = parser.parse_args()
    root: Path = arguments.root
    blocks = problems = 0
    for page in arguments.pages or [*root.glob("README.md"), *sorted(root.glob("docs/**/*.md"))]:
        text = page.read_text(encoding="utf-8")
        if arguments.update:
            text = BLOCK.sub(lambda block: updated(root, block), text)
            page.write_text(text, encoding="utf-8")
        for block in BLOCK.finditer(text):
            blocks += 1
            if problem := problem_of(root, block):
                line = text.count("\n", 0, block.start()) + 1
                print(f"{page}:{line}: {problem}")
                problems += 1
        for link in LINK.finditer(BLOCK.sub("", text)):
            if not (page.parent / link["path"]).exists():
                print(f"{page}: there is no file {link['path']} to link to")
                problems += 1
    print(f"{blocks} blocks, {problems} wrong")
    return 1 if problems or not blocks else 0


if __name__ == "__main__":
    sys.exit(main())
