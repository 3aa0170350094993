"""The `nadia` command: `nadia train ...` is `python launch/train.py ...`."""

import runpy
import sys
from pathlib import Path


def main() -> None:
    scripts = {path.stem: path for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}
    name = sys.argv[1] if sys.argv[1:] else ""
    usage = f"usage: nadia {{{','.join(scripts)}}} [--help] [FLAGS]"
    if name in ("-h", "--help"):
        print(usage)
    elif name in scripts:
        del sys.argv[0]
        runpy.run_path(str(scripts[name]), run_name="__main__")
    else:
        print(usage, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
