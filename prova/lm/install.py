"""Install KenLM's Python module: `python -m prova.lm.install`.

The C++ that Cython generated for KenLM's release does not compile on Python 3.13 or later, so pip cannot install it
there. This generates that file again, from the release's own source, and builds it.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.util import find_spec
from pathlib import Path

RELEASE = "kenlm==0.3.0"


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", *arguments], check=True)


def install_kenlm(work: Path) -> None:
    """Build KenLM in an empty folder, and install it into this Python."""
    _pip("download", "--no-deps", "--no-binary", "kenlm", "--dest", work, RELEASE)
    with tarfile.open(next(work.glob("kenlm-*.tar.gz"))) as archive:
        archive.extractall(work / "source", filter="data")
    source = next((work / "source").iterdir())
    _pip("install", "--target", work / "cython", "cython>=3.1,<4")
    generate = [sys.executable, "-m", "cython", "--cplus", "-3", "kenlm.pyx", "--output-file", "kenlm.cpp"]
    subprocess.run(generate, cwd=source / "python", env=os.environ | {"PYTHONPATH": str(work / "cython")}, check=True)
    _pip("install", source)


def main() -> None:
    if find_spec("kenlm"):
        print("KenLM is installed already")
        return
    with tempfile.TemporaryDirectory() as work:
        try:
            install_kenlm(Path(work))
        except subprocess.CalledProcessError:
            sys.exit("KenLM was not installed, for the reason above; it needs pip, a C++ compiler and Python's headers")


if __name__ == "__main__":
    main()
