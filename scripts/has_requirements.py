"""Exits with 0 if this Python has every package named, as `name`, `name==1.2` or `name>=1.2`."""

import re
import sys
from importlib import metadata


def numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def is_installed(requirement: str) -> bool:
    name, _, wanted = requirement.replace(">=", "==").partition("==")
    try:
        found = metadata.version(name)
    except metadata.PackageNotFoundError:
        return False
    return found == wanted if "==" in requirement else numbers(found) >= numbers(wanted)


if __name__ == "__main__":
    sys.exit(not all(map(is_installed, sys.argv[1:])))
