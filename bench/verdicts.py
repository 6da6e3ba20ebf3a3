"""How often verdicts are wrong and how soon they are right, in histories that are looked at after every turn.

Each simulated conversation goes through the product's own findings and verdicts.
"""

import argparse
import random
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pmb_lsp.domain.evidence import (
    ALL_MEMORY,
    Chance,
    Conversation,
    Draw,
    Finding,
    Mark,
    Surfacing,
    Total,
    Turn,
)
from pmb_lsp.domain.rule import Rule, digest_of
from pmb_lsp.evidence.findings import findings_of
from pmb_lsp.evidence.record import Evidence
from pmb_lsp.evidence.recurrence import Recurrence
from pmb_lsp.evidence.statistics import MIN_N, OPEN_DRAWS, lift
from pmb_lsp.evidence.totals import Totals

HISTORIES = 1_000
BASE_RATES = (0.3, 0.5, 0.7, 0.9)
LESSON = "L"
RULE = Rule(run="make lint", before="git commit")

History = Callable[[random.Random], Iterator[tuple[Finding, ...]]]
Looks = dict[str, list[tuple[int, int] | None]]  # by rule: each history's first verdict, as its turn and sign


@cache
def conversation(arm: str, passed: bool, enrolled: bool = False) -> tuple[Finding, ...]:
    """One turn. `arm` is "without", "with", "followed" or "ignored"."""
    marks = (Mark("followed" if arm == "followed" else "ignored", "agent"),) * (
        arm in ("followed", "ignored")
    )
    turn = Turn(1, "c", "agent:simulated", 0, 1, "pass" if passed else "fail")
    shown = [Surfacing(1, LESSON, 1, "prompt", 1, 0, None, marks)] * (arm != "without")
    return tuple(
        findings_of(Conversation([turn], shown, [Draw(LESSON, 1, arm == "without", 1, 0)] * enrolled))
    )


def wilson_alone(evidence: Evidence) -> int:
    """The usual rule: the lesson's interval leaves out the baseline's rate."""
    with_it, baseline = evidence.current.tally("with"), evidence.project.tally("baseline")
    if min(with_it.n, baseline.n) < MIN_N or baseline.rate is None:
        return 0
    low, high = with_it.interval
    return (low > baseline.rate) - (high < baseline.rate)


SIGNS = {"useful": 1, "helps": 1, "harmful": -1, "hurts": -1}
RULES: dict[str, Callable[[Evidence], int]] = {
    "Wilson rule alone": wilson_alone,
    "Shown against baseline": lambda evidence: SIGNS.get(evidence.verdict, 0),
    "Followed against ignored": lambda evidence: SIGNS.get(evidence.follow_verdict, 0),
    "Trial": lambda evidence: SIGNS.get(evidence.trial_arms.verdict, 0),
}
WILSON, OBSERVED, FOLLOWED, TRIAL = RULES


def evidence_after(history: Iterator[tuple[Finding, ...]]) -> Iterator[Evidence]:
    positive: Counter[tuple[str, str]] = Counter()
    n: Counter[tuple[str, str]] = Counter()
    for findings in history:
        for each in findings:
            positive[each.subject, each.measure] += each.positive
            n[each.subject, each.measure] += 1
        lesson, project = (
            Totals([Total(1, key[1], True, positive[key], n[key]) for key in n if key[0] == subject])
            for subject in (LESSON, ALL_MEMORY)
        )
        yield Evidence(lesson, 1, project)


def watch(history: History, rules: list[str], histories: int) -> Looks:
    chance, looks = random.Random(1), Looks({rule: [] for rule in rules})
    for _ in range(histories):
        first: dict[str, tuple[int, int]] = {}
        for turn, evidence in enumerate(evidence_after(history(chance)), 1):
            first |= {
                rule: (turn, sign) for rule in rules if rule not in first and (sign := RULES[rule](evidence))
            }
            if len(first) == len(rules):
                break
        for rule in rules:
            looks[rule].append(first.get(rule))
    return looks


def two_arms(arms: tuple[str, str], rates: tuple[float, float], turns: int, drift: float = 0) -> History:
    """A coin puts each conversation in an arm. Both rates rise by `drift` over the history."""

    def history(chance: random.Random) -> Iterator[tuple[Finding, ...]]:
        for turn in range(turns):
            arm = chance.randrange(2)
            yield conversation(arms[arm], chance.random() < rates[arm] + drift * turn / turns, enrolled=True)

    return history


def hard_turns(*, on_trial: bool) -> History:
    """Half the turns are hard. The lesson lifts those from 30% to 50%; the rest pass 85% without it."""

    def history(chance: random.Random) -> Iterator[tuple[Finding, ...]]:
        for _ in range(1_000):
            is_hard = chance.random() < 0.5
            is_given = is_hard and not (on_trial and chance.random() < 0.5)
            rate = 0.5 if is_given else 0.3 if is_hard else 0.85
            yield conversation(
                "with" if is_given else "without", chance.random() < rate, on_trial and is_hard
            )

    return history


@cache
def drawn(withheld: bool, outcome: str | None, is_closed: bool) -> list[Finding]:
    """A conversation in a trial on breaches. `outcome` is that of its chance, if it has had one."""
    rule = digest_of(RULE)
    chances = [Chance(LESSON, 1, rule, "kept" if outcome == "kept" else "broken", 1, 1, not withheld)]
    draw = Draw(LESSON, 1, withheld, 1, 0, rule, 2 if is_closed else None)
    return findings_of(Conversation([], draws=[draw], chances=chances if outcome else []))


class BreachTrial(NamedTuple):
    """Each pair is for the arm that is given the lesson, and then for the other."""

    broken: tuple[float, float]  # the share of conversations
    conversations: int
    drift: float = 0  # both shares rise by this over the history
    with_a_chance: tuple[float, float] = (1, 1)  # of those that do not break it
    is_resumed: bool = False  # each conversation goes on at some later time while it is watched

    def evidence(self, chance: random.Random) -> Iterator[Evidence]:
        """After each draw."""
        counts: Counter[Finding] = Counter()
        watched: deque[tuple[bool, str | None, int]] = deque()
        for now in range(self.conversations):
            withheld = chance.random() < 0.5
            is_broken = chance.random() < self.broken[withheld] + self.drift * now / self.conversations
            outcome = (
                "broken" if is_broken else "kept" if chance.random() < self.with_a_chance[withheld] else None
            )
            watched.append((withheld, outcome, now + chance.randrange(OPEN_DRAWS) * self.is_resumed))
            counts.update(drawn(withheld, None, False))
            for arm, result, at in watched:
                if at == now:
                    counts.subtract(drawn(arm, None, False))
                    counts.update(drawn(arm, result, False))
            if len(watched) > OPEN_DRAWS:
                arm, result, _ = watched.popleft()
                counts.subtract(drawn(arm, result, False))
                counts.update(drawn(arm, result, True))
            totals = Totals(
                [Total(1, f.measure, f.final, n * f.positive, n, f.rule) for f, n in counts.items()]
            )
            yield Evidence(totals, 1, Totals([]), recurrence=Recurrence(RULE, totals, 1))

    def verdicts(self, histories: int) -> Counter[str]:
        """How many histories came to each verdict first."""
        chance = random.Random(1)
        decided = ((each.trial_arms for each in self.evidence(chance)) for _ in range(histories))
        return Counter(next((each.verdict for each in looks if each.is_decided), "none") for looks in decided)


BREACH_TRIALS = {
    "From 30% to 10%, within 100 an arm": BreachTrial((0.1, 0.3), 200),
    "From 60% to 30%, within 100 an arm": BreachTrial((0.3, 0.6), 200),
    "From 10% up to 30%, within 100 an arm": BreachTrial((0.3, 0.1), 200),
    **{f"No effect at {rate:.0%}, 200 an arm": BreachTrial((rate, rate), 400) for rate in (0.1, 0.6)},
    "No effect at 30%, 750 an arm": BreachTrial((0.3, 0.3), 1_500),
    "No effect at 10% drifting to 60%, 200 an arm": BreachTrial((0.1, 0.1), 400, drift=0.5),
    "No effect at 30%, with more chances in one arm and late breaches, 200 an arm": BreachTrial(
        (0.3, 0.3), 400, with_a_chance=(1, 0.2), is_resumed=True
    ),
}


def print_breach_trials(histories: int) -> None:
    print("| Conversations with a breach | Histories | `helps` | `hurts` |\n|---|--:|--:|--:|")
    for case, trial in BREACH_TRIALS.items():
        n = histories * (1 if trial.broken[0] == trial.broken[1] else 4)  # those with an effect are short
        found = trial.verdicts(n)
        print(f"| {case} | {n:,} | {found['helps'] / n:.1%} | {found['hurts'] / n:.1%} |", flush=True)


def share(firsts: list[tuple[int, int] | None], within: int, sign: int | None = None) -> float:
    return sum(bool(each and each[0] <= within and sign in (None, each[1])) for each in firsts) / len(firsts)


def all_rules(rates: tuple[float, float], turns: int, histories: int, drift: float = 0) -> Looks:
    looks = watch(two_arms(("with", "without"), rates, turns, drift), [WILSON, OBSERVED, TRIAL], histories)
    looks |= watch(two_arms(("followed", "ignored"), rates, turns, drift), [FOLLOWED], histories)
    return {rule: looks[rule] for rule in RULES}


def plot(panels: dict[str, tuple[Looks, int, int | None]], file: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    colours = dict(zip(RULES, ("#999999", "#0072b2", "#56b4e9", "#d55e00"), strict=True))
    for axes, (title, (looks, turns, sign)) in zip(
        figure.subplots(1, len(panels)), panels.items(), strict=True
    ):
        for rule, firsts in looks.items():
            if rule != FOLLOWED:  # the same test as shown against baseline
                helps = share(firsts, turns, 1) > share(firsts, turns, -1)
                label = f"{rule}: says that it {'helps' if helps else 'harms'}" if sign == 0 else rule
                axes.plot(
                    [share(firsts, turn, sign or None) for turn in range(turns + 1)],
                    color=colours[rule],
                    label=label,
                )
        axes.set(title=title, xlabel="Turns, of both arms", ylim=(0, 1.02), xlim=(0, turns))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize="small")
    figure.axes[0].set_ylabel("Histories with a verdict so far")
    figure.savefig(file, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=HISTORIES)
    parser.add_argument("--plot", type=Path, help="where to write the picture")
    parser.add_argument("--breaches", action="store_true", help="trials on breaches, and not pass rates")
    options = parser.parse_args()
    if options.breaches:
        print_breach_trials(options.histories)
        return

    print(f"| Share of {options.histories:,} histories | {' | '.join(RULES)} |\n|---{'|--:' * len(RULES)}|")
    nulls = {}
    for rate, drift in [*((rate, 0.0) for rate in BASE_RATES), (0.3, 0.6)]:
        nulls[rate, drift] = looks = all_rules((rate, rate), 400, options.histories, drift)
        case = f"{rate:.0%}" + (f" drifting to {rate + drift:.0%}" if drift else "")
        cells = (f"{share(firsts, 200):.1%} / {share(firsts, 400):.1%}" for firsts in looks.values())
        print(f"| No effect at {case}: a verdict within 200 / 400 turns | {' | '.join(cells)} |", flush=True)
    real = all_rules((0.8, 0.5), 200, options.histories)
    cells = (f"{share(firsts, 200, 1):.1%}" for firsts in real.values())
    print(f"| From 50% to 80%: found within 100 turns an arm | {' | '.join(cells)} |")

    few = options.histories // 4
    hard = watch(hard_turns(on_trial=False), [OBSERVED], few) | watch(hard_turns(on_trial=True), [TRIAL], few)
    *_, last = evidence_after(hard_turns(on_trial=False)(random.Random(1)))
    seen = lift(last.current.tally("with"), last.project.tally("baseline")) or 0
    print(
        f"\nA lesson that adds 20 points to hard turns shows a lift of {100 * seen:+.0f}. Within 1,000 turns:"
    )
    for rule, firsts in hard.items():
        print(f"  {rule}: helps in {share(firsts, 1_000, 1):.1%}, harms in {share(firsts, 1_000, -1):.1%}")
    if options.plot:
        panels = {
            "No effect: every verdict is false": (nulls[0.7, 0], 400, None),
            "A real lift, from 50% to 80%": (real, 200, 1),
            "A helpful lesson on harder turns": (hard, 1_000, 0),
        }
        plot(panels, options.plot)


if __name__ == "__main__":
    main()
