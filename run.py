"""Runs a command of this project on a machine that has only Python: `python run.py derive --help`.

The first call makes `.venv` beside this file and installs the project into it, at the locked versions.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install() -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / "installed-from"
    if stamp.is_file() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True)
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    if subprocess.run([*pip, "--editable", ".[fast,cluster,dev]"], cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The installation failed; pip says why above.")
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("derive needs Python 3.11 or later.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    install()
    try:
        sys.exit(subprocess.run([str(PROGRAMS / sys.argv[1]), *sys.argv[2:]]).returncode)
    except FileNotFoundError:
        sys.exit(f"There is no command {sys.argv[1]!r} in {PROGRAMS}. Try: python run.py derive --help")
    except KeyboardInterrupt:
        sys.exit(130)
