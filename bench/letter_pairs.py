"""Prints the table of `pmb_lsp/domain/secrets/randomness.py`, from the words in Python's standard library."""

import math
import re
import string
import sysconfig
from collections import Counter
from itertools import pairwise
from pathlib import Path

_EDGE = " "


def main() -> None:
    library = Path(sysconfig.get_path("stdlib"))
    words = Counter(
        word.lower()
        for file in (*library.glob("*.py"), *library.glob("[!_t]*/*.py"))
        for word in re.findall(r"[A-Z]?[a-z]+", file.read_text(encoding="latin-1"))
    )
    pairs: Counter[tuple[str, str]] = Counter()
    for word, count in words.items():
        for pair in pairwise(f"{_EDGE}{word}{_EDGE}"):
            pairs[pair] += math.isqrt(count)  # so that `self` and `the` do not drown the rest
    letters = _EDGE + string.ascii_lowercase
    for first in letters:
        total = sum(pairs[first, second] + 1 for second in letters)
        print(
            "".join(
                f"{min(15, round(math.log2(total / (pairs[first, second] + 1)))):x}" for second in letters
            )
        )


if __name__ == "__main__":
    main()
