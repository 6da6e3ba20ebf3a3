"""`make bench`: a thousand kills under load, and two faulty engines that the same audit must catch."""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.crashes import COMMITS_ONLY_AT_EXIT, KEEPS_NO_RECEIPTS, Crashes, Tally
from tests.support.machine import MODEL_CACHE, Machine

# One round's 50 kills. Every fifth round has the model on, and gives some of the engine's to reindexing.
MIGRATIONS = 5
VICTIMS = Counter({"engine": 16, "starting engine": 3, "agent": 8, "editor": 4, "terminal": 7, "hook": 7})
WITH_THE_MODEL = VICTIMS - Counter({"engine": 6}) + Counter({"reindexing engine": 6})
OLD_MEMORIES = 200


def one_round(seed: int, victims: Counter[str], migrations: int = 0, fault: str = "") -> Tally:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        machine = Machine(Path(folder), model="reindexing engine" in victims)
        try:
            machine.env |= machine.on_startup(fault) if fault else {}
            project = machine.project()
            crashes = Crashes(project, seed)
            crashes.interrupt_migrations(migrations, OLD_MEMORIES)
            crashes.interrupt_writers(random.Random(seed).sample([*victims.elements()], victims.total()))
            return crashes.audit()
        finally:
            machine.close()


def describe(tallies: list[Tally]) -> str:
    kills = sum(each.kills.total() for each in tallies)
    written = sum(not token.startswith("token_old") for each in tallies for token in each.acknowledged)
    cut = sum(each.cut_short for each in tallies)
    lost, doubled, faults = (
        sum(len(getattr(t, name)) for t in tallies) for name in ("lost", "doubled", "faults")
    )
    return (
        f"{kills:,} kills; {written:,} writes acknowledged, {cut:,} cut short; "
        f"{lost} lost, {doubled} doubled, {faults} other faults"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, help="of 50 kills each")
    parser.add_argument("--seed", type=int, default=1, help="of the first round; each further one adds 1")
    options = parser.parse_args()
    os.environ.update(MODEL_CACHE)
    began, tallies = time.monotonic(), []
    for seed in range(options.seed, options.seed + options.rounds):
        tallies.append(tally := one_round(seed, VICTIMS if seed % 5 else WITH_THE_MODEL, MIGRATIONS))
        print(f"Seed {seed}: {describe([tally])}", *tally.lost, *tally.doubled, *tally.faults, flush=True)
    print("\n| Killed | Times |\n|---|--:|")
    for victim, times in sum((each.kills for each in tallies), Counter()).most_common():
        print(f"| {victim} | {times} |")
    print(f"\n{describe(tallies)}, in {(time.monotonic() - began) / 60:.0f} minutes.", flush=True)
    for name, fault in (
        ("commits only at its exit", COMMITS_ONLY_AT_EXIT),
        ("keeps no receipts", KEEPS_NO_RECEIPTS),
    ):
        print(f"An engine that {name}: {describe([one_round(1, Counter(engine=10), fault=fault)])}.")
    sys.exit(any(each.lost or each.doubled or each.faults for each in tallies))


if __name__ == "__main__":
    main()
