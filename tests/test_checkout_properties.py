"""Whatever a team does with git, each checkout's shared lessons are what its files say."""

import random
import subprocess
from contextlib import suppress

import pytest
import yaml

from pmb_lsp.exchange.shared_files import FOLDER
from tests.story.play import FILE
from tests.support.team import clone_of, commit, worktree_of

ANCHORS = ("", FILE, f"{FILE}::to_cents", "tests/*.py", "ledgerly/later.py::soon")
_STEPS = 40


class Team:
    """Two clones with a worktree each. Every text has a word of its own, by which a search finds it."""

    def __init__(self, project, seed):
        self.random, self.words = random.Random(seed), 0
        project.git("branch", "-m", "main")
        self.clones = [project, clone_of(project)]
        self.checkouts = [
            *self.clones,
            *(worktree_of(each, f"tree{n}") for n, each in enumerate(self.clones)),
        ]
        self.own = {}  # the clone that first shared each lesson

    def text(self):
        self.words += 1
        return f"Mind the ledger{self.words}x before closing"

    def clone_of(self, checkout):
        return self.checkouts.index(checkout) % 2

    def some_file(self, checkout):
        return self.random.choice(sorted((checkout.root / FOLDER).glob("*.md")) or [None])

    def some_branch(self, checkout, *kinds):
        return self.random.choice(checkout.git("for-each-ref", "--format=%(refname:short)", *kinds).split())

    def share(self, checkout):
        anchor = self.random.choice(ANCHORS[:-1])
        lesson = checkout.ask("remember", self.text(), *(["--at", anchor] if anchor else []))["id"]
        checkout.ask("share", lesson)
        self.own[lesson] = self.clone_of(checkout)

    def edit(self, checkout):
        changes = (
            ["--text", self.text()],
            ["--rule", f"f{self.words}($X)"],
            ["--command", f"tool{self.words}"],
        )
        if file := self.some_file(checkout):
            checkout.ask("edit", read(file)["id"], *self.random.choice(changes))

    def edit_by_hand(self, checkout):
        if file := self.some_file(checkout):
            front = {"id": read(file)["id"], "anchor": self.random.choice(ANCHORS)}
            file.write_text(f"---\n{yaml.safe_dump(front)}---\n\n{self.text()}\n")

    def rename(self, checkout):
        if file := self.some_file(checkout):
            file.rename(file.with_name(f"{self.text().split()[2]}.md"))

    def remove(self, checkout):
        if file := self.some_file(checkout):
            file.unlink()

    def pin(self, checkout):
        if file := self.some_file(checkout):
            checkout.ask("pin", read(file)["id"])

    def commit(self, checkout):
        commit(checkout)

    def discard(self, checkout):
        checkout.git("reset", "-q", "--hard")
        checkout.git("clean", "-qfd")

    def branch(self, checkout):
        checkout.git("switch", "-qc", self.text().split()[2])

    def switch(self, checkout):
        self.attempt(checkout, "switch", "-q", self.some_branch(checkout, "refs/heads"))

    def merge(self, checkout):
        self.attempt(checkout, "merge", "-q", "--no-edit", self.some_branch(checkout, "refs/heads"))

    def pull(self, checkout):
        source = self.checkouts[(self.checkouts.index(checkout) + self.random.choice([1, 3])) % 4]
        commit(source)
        self.attempt(checkout, "pull", "-q", "--no-edit", "--no-rebase", str(source.root))

    def rebase(self, checkout):
        self.attempt(checkout, "rebase", "-q", self.some_branch(checkout, "refs/heads"))

    def revert(self, checkout):
        if last := checkout.git("log", "-1", "--no-merges", "--format=%H", "--", FOLDER).strip():
            self.attempt(checkout, "revert", "--no-edit", last)

    def delete_branch(self, checkout):
        self.attempt(checkout, "branch", "-qD", self.some_branch(checkout, "refs/heads"))

    def restart(self, checkout):
        checkout.ask("stop")

    def attempt(self, checkout, verb, *arguments):
        """The engine sees a conflict before it is given up."""
        commit(checkout)
        try:
            checkout.git(verb, *arguments)
        except subprocess.CalledProcessError:
            assert not any("<<<<<<<" in text for text in checkout.contents())
            with suppress(subprocess.CalledProcessError):
                checkout.git("merge" if verb == "pull" else verb, "--abort")

    def check(self, checkout):
        files = [read(file) for file in (checkout.root / FOLDER).glob("*.md")]
        listed = {each["id"]: each for each in checkout.ask("list")}
        ids = [each["id"] for each in files]
        for file in (each for each in files if ids.count(each["id"]) == 1):
            lesson = listed[file["id"]]
            rule = lesson["details"].get("rule", {}).get("pattern")
            assert (lesson["content"], lesson["anchor"], rule, lesson["commands"]) == (
                file["text"],
                file.get("anchor") or None,
                file.get("rule"),
                file.get("commands", []),
            )
        texts = {each["text"] for each in files}
        assert texts <= {each["content"] for each in listed.values()}
        for lesson in (each for each in listed.values() if each["content"] not in texts):
            # Without a file there is only my own lesson, on a branch that never had one for it.
            commits = checkout.git("log", "--full-history", "--format=%h", f"-G{lesson['id']}", "--", FOLDER)
            assert (self.own.get(lesson["id"]), lesson["id"] in ids, commits) == (
                self.clone_of(checkout),
                False,
                "",
            )
        found = checkout.ask("recall", "mind the ledger", "--top-k", "100")["results"]
        assert sorted(each["content"] for each in found) == sorted(
            each["content"] for each in listed.values()
        )


def read(file):
    _, front, text = file.read_text().split("---\n")
    return yaml.safe_load(front) | {"text": text.strip()}


STEPS = (
    *(Team.share, Team.edit, Team.edit_by_hand, Team.switch, Team.merge, Team.pull) * 2,
    *(Team.rename, Team.remove, Team.pin, Team.commit, Team.discard, Team.branch, Team.rebase, Team.revert),
    *(Team.delete_branch, Team.restart),
)


@pytest.mark.parametrize("seed", range(2))
def test_after_every_step_each_checkout_has_what_its_files_say(project, seed):
    team = Team(project, seed)
    steps = [*STEPS, *team.random.choices(STEPS, k=_STEPS - len(STEPS))]
    team.random.shuffle(steps)
    for checkout in team.checkouts:
        team.share(checkout)
        team.pull(checkout)

    for step in steps:
        checkout = team.random.choice(team.checkouts)
        print(step.__name__, checkout.root.name)
        step(team, checkout)
        for each in team.checkouts:
            team.check(each)
