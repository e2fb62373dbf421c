"""Usage: merge_commands.py OUTPUT BUILD...

Writes OUTPUT/compile_commands.json with the first command that the BUILD folders have for each C
and C++ file, leaving out nvcc's. Prints the files, largest first.
"""

import json
import sys
from pathlib import Path

NAME = "compile_commands.json"


def main(output: str, *builds: str) -> None:
    commands: dict[Path, dict[str, str]] = {}
    for build in builds:
        for entry in json.loads(Path(build, NAME).read_text()):
            if " -x cu " not in entry["command"]:
                commands.setdefault(Path(entry["file"]), entry)
    Path(output, NAME).write_text(json.dumps(list(commands.values())))
    print(*sorted(commands, key=lambda file: -file.stat().st_size), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
