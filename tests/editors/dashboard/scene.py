"""A month in a small project's memory. The texts and the outcomes are made up."""

import itertools
import random
import time
from datetime import UTC, datetime

from pmb_lsp.domain.times import DAY
from tests.editors.dashboard.served import api_of
from tests.support.hooked import GREEN, RED

CODE = {
    "ledgerly/invoices.py": ("issue_invoice", "apply_discount"),
    "ledgerly/webhooks.py": ("verify_signature", "handle_refund"),
    "ledgerly/uploads.py": ("upload",),
    "ledgerly/exports.py": ("write_statement",),
}
# Each with its anchor, and how many conversations got it, passed, and followed it.
LESSONS = [
    ("Never use `float` for money; keep whole cents", "ledgerly/money.py::to_cents", 30, 30, 28),
    ("Retry a failing upload until it goes through", "ledgerly/uploads.py::upload", 14, 1, 13),
    ("Verify Stripe signatures on the raw request body", "ledgerly/webhooks.py::verify_signature", 9, 7, 9),
    ("Stream statements row by row; a year does not fit in RAM", "ledgerly/exports.py", 6, 3, 1),
    (
        "Refund webhooks arrive twice, so deduplicate by `event_id`",
        "ledgerly/webhooks.py::handle_refund",
        3,
        2,
        0,
    ),
    ("Number invoices inside the Postgres transaction", "ledgerly/invoices.py::issue_invoice", 0, 0, 0),
]
NOTES = [
    ("decision", "Keep invoices in Postgres, and cache only exchange rates in Redis"),
    ("decision", "Send reminders through Celery, from `send_reminder` in tasks.py"),
    ("fact", "The ECB publishes rates at 16:00; `fetch_rates` in rates.py stores them in Redis"),
    ("fact", "In Germany, VAT is rounded on the total by `apply_discount`, not on each line"),
    ("fact", "Statements are CSV with semicolons, as DATEV wants; see `write_statement`"),
    ("preference", "Answer with a diff first, and explain afterwards"),
    ("goal", "Move `handle_refund` onto Celery before the Stripe upgrade"),
]
WORK = [
    "Fixed rounding in `to_cents` and added a case to test_money.py",
    "Reworked `issue_invoice` in invoices.py to call `to_cents` once",
    "Made `handle_refund` in webhooks.py ignore a repeated `event_id`",
    "Added retries to `fetch_rates` in rates.py",
    "Sped up `write_statement` in exports.py with a Postgres cursor",
    "Covered `send_reminder` in test_tasks.py",
]
_numbers = itertools.count()


def furnish(project):
    """Returns the lessons' ids."""
    for path, names in CODE.items():
        project.write(path, "\n\n".join(f"def {name}({name[-4:]}):\n    return {name!r}\n" for name in names))
    person, agent, chance = api_of(project), api_of(project, "agent:claude-code"), random.Random(1)

    def item(kind, text, days_ago, **fields):
        at = datetime.fromtimestamp(time.time() - days_ago * DAY, UTC).isoformat()
        return {"type": kind, "title" if kind == "goal" else "content": text, "timestamp": at, **fields}

    for number in range(40):
        converse(project, agent, "Hello", passed=number % 5 < 3)
    ids = []
    for age, (text, anchor, shown, passed, followed) in enumerate(reversed(LESSONS)):
        api = agent if age % 2 else person
        ids += api.memories.record(items=[item("lesson", text, 26 - 5 * age, anchor=anchor)])["ids"]
        for number in range(shown):
            converse(project, agent, text, passed=number < passed)
            person.evidence.mark_lesson(memory_id=ids[-1], followed=number < followed)
    notes = [item(kind, text, 3.7 * age + 0.1) for age, (kind, text) in enumerate(NOTES)]
    work = [item("activity", f"{chance.choice(WORK)} (#{140 + n})", chance.uniform(0, 29)) for n in range(60)]
    assert agent.memories.record(items=notes + work)["ok"]
    return ids[::-1]


def converse(project, agent, prompt, *, passed):
    conversation = f"scene-{next(_numbers)}"

    def tell(kind, **fields):
        common = {
            "agent": "claude-code",
            "conversation": conversation,
            "cwd": str(project.root),
            "room": 9000,
        }
        event = {"id": kind, "kind": kind, "at": time.time(), **common, **fields}
        if injection := agent.lifecycle.observe(event=event):
            agent.lifecycle.delivered(injection_id=injection["id"])

    tell("prompt", prompt=prompt)
    tell("command", command="pytest", exit_code=int(not passed), output=GREEN if passed else RED)
    tell("stop")
