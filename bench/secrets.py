"""Redaction's false alarms: the lines of real code and docs that it changes."""

import argparse
import random
import re
import sysconfig
from collections import Counter
from pathlib import Path

from pmb_lsp.domain.redaction import redact
from pmb_lsp.workspace.files import read_source

FILES = 1_500
_SUFFIXES = (".py", ".md", ".rst", ".js", ".ts", ".toml", ".yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="1 was used for tuning")
    parser.add_argument("--show", action="store_true", help="print each changed line")
    options = parser.parse_args()
    packages = Path(sysconfig.get_paths()["purelib"])
    files = sorted(file for file in packages.rglob("*") if file.suffix in _SUFFIXES)
    total, changed = 0, Counter[str]()
    for file in random.Random(options.seed).sample(files, FILES):
        for line in (read_source(file) or "").splitlines():
            total += 1
            if (cleaned := redact(line)) != line:
                changed[re.findall(r"\[REDACTED:([a-z-]+)", cleaned)[0]] += 1
                if options.show:
                    print(f"{line.strip()[:110]}\n  {cleaned.strip()[:110]}")
    print(f"Redaction changes {changed.total():,} of {total:,} lines in {FILES:,} files: {dict(changed)}")


if __name__ == "__main__":
    main()
