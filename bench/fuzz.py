"""Mangles each parser's samples in search of a crash, then stretches pieces of them in search of a stall."""

import argparse
import json
import random
import re
import signal
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import chdir
from typing import Any

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from pmb_lsp.domain.errors import PmbError
from tests.support.parsers import PARSERS, Parser

STRETCHED = 60_000  # characters; at this length, quadratic time takes seconds
SLOW_SECONDS = 1.0
_ODD = [
    *"\0\r\n\t \"'`\\/*{}[]()<>&|;:#$%-=.,!?@\x0c\x1b\u2028\ud800²İ",
    "9" * 5_000,
    "inf",
    "nan",
    "[" * 2_000,
]
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*_ODD, "", 10**400]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "type", "a"]), inner)
    ),
    max_leaves=3,
)
_TOKEN = re.compile(r"\w+|\W")


class _TooSlowError(BaseException):
    pass


def _slots(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(value[key])


@st.composite
def mangled(draw: st.DrawFn, samples: list[str]) -> str:
    """JSON mostly stays JSON, with a value of another type, so that it gets past the syntax."""
    text = draw(st.sampled_from(samples))
    if text.startswith(("{", "[{")) and text != "{}" and draw(st.integers(0, 3)):
        records = [json.loads(each) for each in (text.splitlines() if "}\n{" in text else [text])]
        for owner, key in draw(st.lists(st.sampled_from([*_slots(records)]), min_size=1, max_size=3)):
            owner[key] = draw(_VALUES)
        return "\n".join(map(json.dumps, records))
    pieces = st.sampled_from(_ODD) | st.sampled_from(_TOKEN.findall(text)) | st.text(max_size=2)
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.integers(0, 8)) :]
    return text


def stretched(samples: list[str], chance: random.Random) -> str:
    text = chance.choice(samples)[:3_000]
    tokens = _TOKEN.findall(text)
    at = chance.randrange(len(tokens))
    piece = "".join(chance.choice([tokens[at : at + chance.randint(1, 4)], chance.sample(_ODD[:34], 1)]))
    return (
        "".join(tokens[:at]) + piece * (STRETCHED // len(piece)) + chance.choice(["x", "".join(tokens[at:])])
    )


def finding(parser: Parser, text: str) -> str | None:
    signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SECONDS)
    try:
        parser.read(text)
    except PmbError:
        return None
    except (Exception, _TooSlowError) as error:  # noqa: BLE001 - this is what is searched for
        frames = traceback.extract_tb(error.__traceback__)
        last = [each for each in frames if "pmb_lsp" in each.filename or "parsers" in each.filename][-1]
        return f"{type(error).__name__} at {last.filename.rpartition('pmb_lsp/')[2]}:{last.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def fuzz(parser: Parser, examples: int, number: int) -> dict[str, str]:
    """The shortest text for each finding."""
    found: dict[str, str] = {}

    def attempt(text: str) -> None:
        if what := finding(parser, text):
            found[what] = min(text, found.get(what, text), key=len)

    options = settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    seed(number)(options(given(mangled(parser.samples))(attempt)))()
    chance = random.Random(number)
    for _ in range(examples // 20):
        attempt(stretched(parser.samples, chance))
    return found


def _interrupt(*_: object) -> None:
    raise _TooSlowError


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", metavar="PARSER", help=", ".join(PARSERS))
    arguments.add_argument("--examples", type=int, default=1_000)
    arguments.add_argument("--seed", type=int, default=1)
    options = arguments.parse_args()
    signal.signal(signal.SIGVTALRM, _interrupt)
    for name in options.names or PARSERS:
        began = time.process_time()
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            found = fuzz(PARSERS[name], options.examples, options.seed)
        print(f"{name}: {len(found)} findings in {time.process_time() - began:.0f} s", flush=True)
        for what, text in found.items():
            shown = re.sub(r"(?s)(.{1,40}?)\1{20,}", r"<\1>...", text)
            print(f"  {what}: {shown[:600]!a}", flush=True)


if __name__ == "__main__":
    main()
