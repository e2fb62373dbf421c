"""Exits with 0 if this Python has every package named, each as `name` or `name==version`."""

import sys
from importlib import metadata


def is_installed(requirement: str) -> bool:
    name, _, version = requirement.partition("==")
    try:
        return version in (metadata.version(name), "")
    except metadata.PackageNotFoundError:
        return False


if __name__ == "__main__":
    sys.exit(not all(map(is_installed, sys.argv[1:])))
