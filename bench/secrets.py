"""Redaction's misses among invented secrets, and its false alarms in real code and docs."""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

import click

from pmb_lsp.domain.redaction import redact
from pmb_lsp.workspace.files import read_source
from tests.support.invented_secrets import invent

DRAWS = 100
FILES = 1_500
_SUFFIXES = (".py", ".md", ".rst", ".js", ".ts", ".toml", ".yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="1 was used for tuning")
    parser.add_argument("--show", action="store_true", help="print each changed line")
    options = parser.parse_args()
    _count_misses()
    _count_false_alarms(options.seed, show=options.show)


def _count_misses() -> None:
    drawn = [secret for seed in range(DRAWS) for secret in invent(seed)]
    missed = Counter(secret.name for secret in drawn if secret.shows_in(redact(secret.text)))
    print(f"Redaction misses {missed.total():,} of {len(drawn):,} invented secrets: {dict(missed)}")


def _count_false_alarms(seed: int, *, show: bool) -> None:
    packages = Path(click.__file__).parents[1]
    files = sorted(file for file in packages.rglob("*") if file.suffix in _SUFFIXES)
    total, changed = 0, Counter[str]()
    for file in random.Random(seed).sample(files, FILES):
        for line in (read_source(file) or "").splitlines():
            total += 1
            if (cleaned := redact(line)) != line:
                changed[re.findall(r"\[REDACTED:([a-z-]+)", cleaned)[0]] += 1
                if show:
                    print(f"{line.strip()[:110]}\n  {cleaned.strip()[:110]}")
    print(f"Redaction changes {changed.total():,} of {total:,} lines in {FILES:,} files: {dict(changed)}")


if __name__ == "__main__":
    main()
