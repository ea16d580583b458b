"""Installs conda-forge's Python for 64-bit ARM. Usage: conda_python.py FOLDER VERSION GLIBC_VERSION CACHE"""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(folder: str, version: str, glibc_version: str, cache: str) -> None:
    platform = "linux-aarch64"
    glibc = rattler.GenericVirtualPackage(
        rattler.PackageName("__glibc"), rattler.Version(glibc_version), rattler.BuildString("0")
    )
    packages = await rattler.solve(
        ["conda-forge"],
        [f"python={version}"],
        gateway=rattler.Gateway(cache_dir=Path(cache, "index")),
        platforms=[platform, "noarch"],
        virtual_packages=[glibc],
    )
    await rattler.install(packages, folder, Path(cache), platform=rattler.Platform(platform), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
