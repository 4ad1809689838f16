"""Installs conda-forge packages with py-rattler: conda_install.py DIRECTORY SPEC...

The programs land in DIRECTORY/env/bin, and the downloads beside it.
"""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(directory: Path, specs: list[str]) -> None:
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=directory / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, directory / "env", cache_dir=directory / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
