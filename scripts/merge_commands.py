"""Usage: merge_commands.py OUTPUT BUILD...

Writes OUTPUT/compile_commands.json with the first command that the BUILD folders have for each
file. nvcc's are rewritten for clang, and left out for C files. Prints the files, slowest first.
"""

import json
import re
import shlex
import sys
from pathlib import Path

NAME = "compile_commands.json"


def for_clang(entry: dict[str, str], output: Path) -> dict[str, str]:
    """The host's pass alone, which still parses and checks the kernels."""
    command = re.sub(
        r"--options-file (\S+)",
        lambda found: Path(entry["directory"], found[1]).read_text(),
        entry["command"],
    )
    words = shlex.split(re.sub(r"-isystem[ =]", "-isystem", command))
    toolkit = Path(words[0]).resolve().parents[1]
    kept = [word for word in words if word.startswith(("-I", "-D", "-isystem"))]
    kept += ["-std=c++17"]  # in CUDA files, clang 14 crashes on C++20's std::optional
    # clang 14 expects texture references, which CUDA 12 removed.
    (output / "texture_fetch_functions.h").touch()
    no_textures = ["-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__", f"-idirafter{output}"]
    cuda = ["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}"]
    cuda += [f"-isystem{toolkit}/include/cccl", "-Wno-unknown-cuda-version"]
    cuda += ["-Xclang", "-fcuda-allow-variadic-functions"]  # CUB declares some
    arguments = ["clang++", *cuda, *no_textures, *kept, "-c", entry["file"]]
    return entry | {"command": shlex.join(arguments)}


def main(output: str, *builds: str) -> None:
    commands: dict[Path, dict[str, str]] = {}
    for build in builds:
        for entry in json.loads(Path(build, NAME).read_text()):
            file = Path(entry["file"])
            if file.suffix == ".cu":
                commands.setdefault(file, for_clang(entry, Path(output).resolve()))
            elif " -x cu " not in entry["command"]:
                without_gcc_offload = re.sub(r" -foffload\S*", "", entry["command"])
                commands.setdefault(file, entry | {"command": without_gcc_offload})
    Path(output, NAME).write_text(json.dumps(list(commands.values())))
    files = sorted(commands, key=lambda file: (file.suffix != ".cu", -file.stat().st_size))
    print(*files, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
