"""Checks the dependencies' licences and duplicate versions, offline. Run it after a build."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

# None of these puts a condition on Armature's own code.
LICENCES = {
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Zlib",
}

# Crates of which our dependencies ask for two versions. `cargo tree -i NAME@VERSION` says which do.
DUPLICATES = {
    "base64",
    "bit-vec",
    "getrandom",
    "granit-parser",
    "hashbrown",
    "jiff",
    "jiff-core",
    "json-patch",
    "jsonptr",
    "linux-raw-sys",
    "lock_api",
    "parking_lot",
    "parking_lot_core",
    "rustix",
    "serde-saphyr",
    "syn",
    "synstructure",
    "untrusted",
}


def is_allowed(expression: str) -> bool:
    """Whether an SPDX expression can be met from LICENCES.

    >>> [*map(is_allowed, ["GPL-3.0/MIT", "MIT AND GPL-3.0 OR ISC", "(ISC OR X) AND MIT"])]
    [True, True, True]
    >>> [*map(is_allowed, ["", "GPL-3.0", "(MIT OR ISC) AND GPL-3.0", "MIT WITH x", "(MIT"])]
    [False, False, False, False, False]
    """
    while group := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(group[0], "MIT" if is_allowed(group[1]) else "none")
    choices = re.split(" OR |/", expression)
    return any(
        all(item.strip() in LICENCES for item in choice.split(" AND ")) for choice in choices
    )


def list_problems(packages: list[dict[str, Any]]) -> Iterator[str]:
    """What is wrong with the packages that `cargo metadata` lists.

    >>> twice = [{"name": "a", "version": version, "license": "MIT"} for version in "12"]
    >>> next(list_problems(twice))
    'a is there as 1 and 2; use one, or add it to DUPLICATES'
    """
    versions = defaultdict(list)
    for package in packages:
        name, licence = package["name"], package["license"] or ""
        versions[name].append(package["version"])
        if not is_allowed(licence):
            yield f"{name} has the licence {licence!r}; replace it, or add that to LICENCES"
    for name, found in versions.items():
        if len(found) > (2 if name in DUPLICATES else 1):
            yield f"{name} is there as {' and '.join(found)}; use one, or add it to DUPLICATES"
    for name in sorted(name for name in DUPLICATES if len(versions[name]) < 2):
        yield f"{name} is no longer there twice; take it out of DUPLICATES"


def main() -> None:
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    metadata = ["cargo", "metadata", "--offline", "--locked", "--format-version=1"]
    packages = json.loads(subprocess.check_output([*metadata, "--filter-platform", host]))
    found = list(list_problems(packages["packages"]))
    sys.exit("\n".join(f"{sys.argv[0]}: {problem}" for problem in found) or 0)


if __name__ == "__main__":
    main()
