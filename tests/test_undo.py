"""An undo takes back its own change, whole, or says why it cannot. A message says all that a change did."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from pmb_lsp.exchange.shared_files import parse
from tests.story.play import FILE
from tests.support.jsonrpc import RpcError
from tests.support.machine import eventually

TO_CENTS, FORMAT_CENTS = f"{FILE}::to_cents", f"{FILE}::format_cents"
THEIR_FILE = ".pmb-lsp/lessons/theirs.md"
THEIR_TEXT = f"---\r\nauthor: Ann\r\nticket: 7\r\nanchor: {FORMAT_CENTS}\r\n---\r\nShow two decimals\r\n"
NO_UNDO = ("pmb.why", "pmb.locate", "pmb.history", "pmb.origin", "pmb.delete")
AS_AGENT = {"CLAUDECODE": "1"}


class Person:
    """Does only what the server offers, as a front end does."""

    def __init__(self, project):
        self.project, self.editor = project, project.editor()
        self.editor.open(FILE)

    def show(self, memory_id):
        return self.editor.command("pmb.show", id=memory_id)

    def offered(self, memory_id):
        entries = [each for each in self.editor.command("pmb.review") if each["id"] == memory_id]
        return {
            each["label"]: each for entry in [*entries, self.show(memory_id)] for each in entry["actions"]
        }

    def do(self, memory_id, label, typed=None):
        return self.run(self.offered(memory_id)[label], typed)

    def run(self, action, typed=None):
        asked = {action["asks"]: typed} if "asks" in action else {}
        return self.editor.command(action["command"], **action["argument"], **asked)

    def undo(self, answer):
        return self.run(answer["undo"])

    def reasons(self):
        return {each["id"]: each["reasons"] for each in self.editor.command("pmb.review")}

    def save(self, old, new):
        text = (self.project.root / FILE).read_text().replace(old, new)
        self.project.write(FILE, text)
        self.editor.type(FILE, text, (0, 0), (999, 0))
        self.editor.notify("textDocument/didSave", {"textDocument": {"uri": self.editor.uri(FILE)}})

    def sees(self, ids):
        """All but the history, which an undo adds to."""
        ask, folder = self.editor.command, self.project.root / ".pmb-lsp"
        return without_history(
            {
                "lists": [ask("pmb.list", forgotten=forgotten) for forgotten in (False, True)],
                "pages": [self.show(each) for each in ids],
                "review": ask("pmb.review"),
                "impact": ask("pmb.impact"),
                "lenses": self.editor.titles(FILE),
                "files": {str(file): file.read_bytes() for file in folder.rglob("*") if file.is_file()},
            }
        )


def without_history(seen):
    if isinstance(seen, list):
        return [
            without_history(each)
            for each in seen
            if not (isinstance(each, dict) and each.get("command") == "pmb.undo")
        ]
    if isinstance(seen, dict):
        return {
            key: without_history(each)
            for key, each in seen.items()
            if key not in ("revision", "otherRevision")
        }
    return seen


def with_files_parsed(seen):
    """A file that was rewritten twice may be laid out differently."""
    return seen | {"files": {name: parse(text.decode()) for name, text in seen["files"].items()}}


@pytest.fixture
def person(project):
    return Person(project)


@pytest.fixture
def theirs(project):
    project.write(THEIR_FILE, THEIR_TEXT)
    project.git("add", ".")
    project.git("commit", "-qm", "Share a lesson")
    [lesson] = project.ask("share")["lessons"]
    return lesson["id"]


def ruled(project, anchor=TO_CENTS):
    return project.ask("remember", "No floats", "--at", anchor, "--rule", "float($X)")["id"]


def ignored(project, person):
    lesson = project.remember("Skip invoice rounding")
    for _ in range(8):
        project.agent().call("prepare", message="invoice rounding")
        person.do(lesson, "Mark ignored")
    return lesson


def test_a_share_is_undone_after_a_rewording_which_stays(project, person):
    lesson = project.remember("Round down", TO_CENTS)
    shared = person.do(lesson, "Share with the team")
    assert shared["file"] in shared["done"]
    assert "commit" in shared["done"]
    assert "shared" in person.editor.titles(FILE)[0][1]
    assert shared["file"] in person.do(lesson, "Edit", "Round up")["done"]

    undone = person.undo(shared)

    assert (undone["content"], person.show(lesson)["shared"]) == ("Round up", False)
    assert f"Removed {shared['file']}" in undone["done"]
    assert project.git("status", "-s") == ""
    assert "shared" not in person.editor.titles(FILE)[0][1]


def test_a_file_that_returns_has_the_words_that_were_given_meanwhile(project, person):
    lesson = project.remember("Round down")
    file = project.root / person.do(lesson, "Share with the team")["file"]
    unshared = person.do(lesson, "Stop sharing")
    person.do(lesson, "Edit", "Round up")

    person.undo(unshared)

    assert file.read_text().endswith("Round up\n")


@pytest.mark.parametrize("way", ["undo", "restore"])
def test_a_conflict_is_back_once_its_merge_is_taken_back(semantic_project, way):
    project, person = semantic_project, Person(semantic_project)
    for seconds in (30, 60):
        project.remember(f"Exports time out after {seconds} seconds")
    project.ask("warmup")
    [(lesson, reasons)] = person.reasons().items()
    merged = person.do(lesson, "Merge into the other")
    assert person.reasons() == {}

    assert (person.undo(merged) if way == "undo" else person.do(lesson, "Restore"))["state"] == "live"

    assert eventually(person.reasons) == {lesson: reasons}


@pytest.mark.parametrize("text", ["Deploy on Mondays", None])
def test_a_proposal_is_back_once_its_acceptance_is_undone(project, person, agent, text):
    lesson = project.remember("Deploy on Fridays")
    agent.call("propose", ulid=lesson, why="Friday's broke", **({"text": text} if text else {}))
    waiting = person.reasons()
    accepted = person.do(lesson, "Accept the proposal")
    assert person.reasons() == {}

    assert "is back in review" in person.undo(accepted)["done"]

    assert (project.contents(), person.reasons()) == (["Deploy on Fridays"], waiting)
    person.do(lesson, "Pin")
    assert person.reasons() == waiting
    assert "has left review" in person.do(lesson, "Edit", "Deploy daily")["done"]


def test_to_confirm_a_lesson_whose_code_is_gone_warns_that_its_rule_widens(project, person):
    lesson = ruled(project)
    person.save("def to_cents(amount: str) -> int:\n    return int(float(amount) * 100)\n", "")
    stale = eventually(person.reasons)

    confirmed = person.do(lesson, "Still true")

    assert f"no longer on {TO_CENTS}" in confirmed["done"]
    assert "float($X) on the whole project" in confirmed["done"]
    assert (person.undo(confirmed)["anchor"], person.reasons()) == (TO_CENTS, stale)


def test_an_erasure_names_all_that_goes_before_and_after(project, person):
    kept, merged = project.remember("Round down"), project.remember("Always floor")
    project.ask("duplicates", "--merge", merged, kept)
    file = person.do(kept, "Share with the team")["file"]

    erase = person.offered(kept)["Erase for good"]
    erased = person.run(erase)

    assert all(each in erase["confirm"] for each in ("Round down", "Always floor", file))
    assert all(each in erased["done"] for each in ("Always floor", file, "commit"))
    assert (erased["undo"], project.query("SELECT * FROM changes")) == (None, [])


def test_a_renamed_function_brings_an_offer_to_write_the_shared_anchor(project, person):
    lesson = project.remember("Round down", TO_CENTS)
    file = project.root / person.do(lesson, "Share with the team")["file"]

    person.save("def to_cents", "def in_cents")

    asked = person.editor.expect("window/showMessageRequest")
    assert (f"{FILE}::in_cents" in asked["message"], TO_CENTS in file.read_text()) == (True, True)
    assert lesson in eventually(person.reasons)
    written = person.do(lesson, asked["actions"][0]["title"])
    assert (f"{FILE}::in_cents" in file.read_text(), person.reasons()) == (True, {})
    person.undo(written)
    assert TO_CENTS in file.read_text()


def test_an_anchor_that_returns_still_knows_where_its_code_went(project, person):
    lesson = project.remember("Round down", TO_CENTS)
    edits = [("to_cents", "in_cents"), ("int(float(amount) * 100)", "sum(map(ord, amount.strip()))")]
    for old, new in [*edits, ("amount", "text")]:
        person.save(old, new)
        project.ask("warmup")
        eventually(lambda: person.show(lesson)["anchor"] == f"{FILE}::in_cents")

    moved = person.do(lesson, "Re-anchor", FORMAT_CENTS)
    project.ask("warmup")
    person.undo(moved)

    assert project.ask("show", lesson)["anchor"] == f"{FILE}::in_cents"


def test_to_add_a_lesson_says_if_it_was_there_or_held_a_secret(project, person):
    def add(text, **more):
        return person.editor.command("pmb.remember", text=text, **more)

    first, again = add("Round down"), add("Round down")
    assert (again["id"], again["undo"]) == (first["id"], None)
    assert again["done"].startswith("Already remembered")
    file = project.root / person.do(first["id"], "Share with the team")["file"]
    with_rule = add("Round down", rule="round($X)")
    assert "round($X)" in with_rule["done"]
    assert "round($X)" in file.read_text()

    secret = add("Log in with password=hunter2Xq9zLp")
    assert "redacted" in secret["done"]
    assert "hunter2" not in secret["done"]
    assert "redacted" in person.do(first["id"], "Edit", "Use password=hunter2Xq9zLp")["done"]
    assert "hunter2" not in file.read_text()
    assert person.undo(secret)["state"] == "forgotten"


@pytest.mark.parametrize("labels", [("Pin", "Unpin"), ("Forget", "Restore"), ("Share with the team",)])
def test_an_ignored_lesson_stays_in_review_until_it_is_dealt_with(project, person, labels):
    lesson = ignored(project, person)
    waiting = person.reasons()
    assert "ignored" in waiting[lesson][0]

    for label in labels:
        person.do(lesson, label)

    assert person.reasons() == waiting
    person.editor.command("pmb.confirm", id=lesson)
    assert person.reasons() == {}


def test_a_forgotten_shared_lesson_is_shared_again_even_after_a_restart(project):
    lesson = project.remember("Round down")
    file = project.ask("share", lesson)["file"]
    project.git("add", ".")
    project.git("commit", "-qm", "Share")
    said = project.run("forget", lesson).stdout
    assert all(each in said for each in (file, "commit", f"pmb-lsp undo {lesson}"))
    project.ask("stop")

    assert f"Wrote {file}" in project.run("undo", lesson).stdout

    assert (project.ask("show", lesson)["shared"], project.git("status", "-s")) == (True, "")


def test_the_entries_that_a_setting_would_archive_are_counted_and_a_restored_one_goes_back(
    project, person, agent
):
    old = agent.record("Tidied the importer", "activity", timestamp=time.time() - 3 * 86_400)
    agent.record("Tidied the parser", "activity")
    with project.channel() as channel:
        assert [channel.call("insight.due_for_archive", {"days": days}) for days in (0, 1, 5)] == [0, 1, 0]
    project.ask("config", "set", "activity.archive_days", "1")
    eventually(lambda: project.contents() == ["Tidied the parser"])

    assert person.undo(person.do(old, "Restore"))["state"] == "archived"


def test_a_move_is_undone_with_its_inferred_anchor_and_a_shared_lesson_cannot_move(project, person):
    lesson = project.remember("`to_cents` must round down")
    eventually(lambda: person.show(lesson)["inferred"])

    moved = person.do(lesson, "Use in all my projects")

    assert f"no longer on {TO_CENTS}" in moved["done"]
    undone = person.undo(moved)
    assert (undone["scope"], undone["anchor"], undone["inferred"]) == ("project", TO_CENTS, True)
    person.do(lesson, "Share with the team")
    assert "Use in all my projects" not in person.offered(lesson)
    with pytest.raises(RpcError, match="Stop sharing it first"):
        person.undo(undone)


def test_a_text_that_another_memory_once_had_does_not_bar_a_move(project, person):
    earlier = project.ask("remember", "Round down", "--scope", "user")["id"]
    person.do(earlier, "Edit", "Round up")

    assert person.do(project.remember("Round down"), "Use in all my projects")["scope"] == "user"


def test_a_running_trial_is_not_offered_again_and_a_second_start_has_no_undo(project, person):
    lesson = project.remember("Round down")
    started = person.do(lesson, "Start a trial")

    assert "Start a trial" not in person.offered(lesson)
    assert person.editor.command("pmb.trial", id=lesson, on=True)["undo"] is None
    assert "trial is paused" in person.do(lesson, "Pin")["done"]
    person.undo(started)
    person.undo(person.editor.command("pmb.trial", on=True))
    assert project.ask("impact")["trials"] == []


def test_the_last_change_may_be_a_mark(project, person):
    lesson = project.remember("Round down")
    person.do(lesson, "Edit", "Round up")
    before = person.show(lesson)["summary"]
    person.do(lesson, "Mark ignored")
    marked = person.show(lesson)["summary"]

    person.do(lesson, "Undo the last change")

    assert (project.contents(), person.show(lesson)["summary"]) == (["Round up"], before)
    assert "Redone" in project.ask("undo", lesson)["done"]
    assert person.show(lesson)["summary"] == marked != before


def test_a_teammates_file_comes_back_to_the_byte(project, person, theirs):
    unshared = person.do(theirs, "Stop sharing")
    assert (project.contents(), (project.root / THEIR_FILE).exists()) == ([], False)

    person.undo(unshared)

    assert (project.contents(), project.git("status", "-s")) == (["Show two decimals"], "")
    assert f"{THEIR_FILE}, stays" in person.do(theirs, "Forget")["done"]


def test_an_undo_that_would_lose_a_later_change_is_refused_with_the_cause(project, person):
    lesson = project.remember("Round down")
    first, pinned = person.do(lesson, "Edit", "Round up"), person.do(lesson, "Pin")
    second = person.do(lesson, "Edit", "Round to even")

    with pytest.raises(RpcError, match="its text changed again"):
        person.undo(first)
    assert (person.undo(pinned)["content"], person.undo(second)["pinned"]) == ("Round to even", False)
    assert person.undo(first)["content"] == "Round down"
    with pytest.raises(RpcError, match="undone already"):
        person.undo(first)
    with pytest.raises(RpcError, match="not on record"):
        person.editor.command("pmb.undo", id=lesson, change="nonsense")


def test_a_change_to_a_file_is_undone_only_in_its_own_checkout(project):
    lesson = project.remember("Round down")
    project.git("worktree", "add", "-q", "../other")
    project.ask("share", lesson)

    assert f"{project.root}; undo it there" in project.at("../other").refusal("undo", lesson)


def test_a_change_to_a_file_is_undone_after_the_repository_has_moved(project):
    lesson = project.remember("Round down")
    project.ask("share", lesson)
    project.ask("stop")
    project.root = project.root.rename(project.root.with_name("renamed"))

    project.ask("undo", lesson)

    assert project.git("status", "-s") == ""


def test_a_share_with_no_record_is_undone_and_an_unshare_says_why_it_cannot_be(project):
    shared, unshared = project.remember("Round down"), project.remember("Deploy on Fridays")
    for lesson in (shared, unshared):
        project.ask("share", lesson)
    project.editor().command("pmb.share", id=unshared, shared=False)
    with closing(sqlite3.connect(project.store / "memory.sqlite")) as store, store:
        store.execute("DELETE FROM changes")  # an earlier format has none, nor has an export

    assert "Removed" in project.ask("undo", shared)["done"]
    assert "share it again" in project.refusal("undo", unshared)
    assert project.git("status", "-s") == ""


def test_an_agent_cannot_undo_or_redo_a_persons_change(project, person, agent):
    lesson = agent.record("Round down")
    for label in ("Mark ignored", "Undo the last change", "Share with the team", "Undo the last change"):
        person.do(lesson, label)
        assert "a person made that change" in project.refusal("undo", lesson, env=AS_AGENT)

    assert agent.call("forget", ulid=lesson)  # nothing that the person did is left


def test_a_client_with_no_ui_is_asked_before_an_erasure_and_shown_a_history(project, person):
    project.remember("Round down", TO_CENTS)
    editor = person.editor

    editor.execute(editor.action(FILE, 5, "Show its history"))
    assert "record by person: Round down" in editor.expect("window/showMessageRequest")["message"]
    editor.execute(editor.action(FILE, 5, "Why was it told"))
    assert "No agent's turn" in editor.expect("window/showMessageRequest")["message"]
    editor.execute(editor.action(FILE, 5, "Erase"))
    assert "for good?" in editor.expect("window/showMessageRequest")["message"]
    assert project.contents() == ["Round down"]

    editor.answer = lambda method, _: {"title": "Yes"} if method == "window/showMessageRequest" else None
    editor.execute(editor.action(FILE, 5, "Erase"))
    assert editor.expect("window/showMessage")["message"].startswith("Erased.")
    assert project.contents() == []


def varied_memories(project, agent, person):
    tree = agent.record(None, type="fact_tree", main="Outage", subfacts=["Cause", "Fix"])
    ids = [
        ruled(project),
        ignored(project, person),
        tree,
        *(each["id"] for each in person.show(tree)["subfacts"]),
        agent.record("Exports time out after 30 seconds", pin=True),
        agent.record("Exports time out after 60 seconds"),
        agent.record("Keep `format_cents` pure"),
        project.remember("Mind the module", FILE),
        project.ask("remember", "Small pull requests", "--scope", "user")["id"],
    ]
    person.do(ids[0], "Share with the team")
    agent.call("propose", ulid=ids[0], why="Clearer", text="Never use float")
    person.save("* 100)", "* 100 + len(amount) // 1000)")
    eventually(lambda: person.show(ids[7])["inferred"])
    return ids


@pytest.mark.parametrize("seed", range(2))
def test_any_offered_action_and_its_undo_leave_what_a_person_sees_as_it_was(semantic_project, theirs, seed):
    """Some are undone after a later action. Some are redone, so that the next starts from another state."""
    project, person, chance = semantic_project, Person(semantic_project), random.Random(seed)
    ids = [theirs, *varied_memories(project, project.agent(), person)]
    project.ask("warmup")
    typed = {"rule": ["print($$$)", "eval($X)", ""], "anchor": [FILE, "**/*.py", ""]}
    typed |= {"commands": [["make"], ["make", "git push"], []], "when": [["a release"], []]}
    before, tried = person.sees(ids), []

    def act_on(memory_id):
        changes = [each for each in person.offered(memory_id).values() if each["command"] not in NO_UNDO]
        # The least tried come first, or the rare ones would hardly ever be.
        action = min(changes, key=lambda each: (tried.count(each["label"]), chance.random()))
        tried.append(action["label"])
        return person.run(action, chance.choice(typed.get(action.get("asks"), [f"Wording {len(tried)}"])))

    for _ in range(20):
        answer = act_on(memory_id := chance.choice(ids))
        after = person.sees(ids)
        if not answer["undo"]:
            assert after == before, tried
        elif chance.random() < 0.3 and "Mark ignored" in person.offered(memory_id):
            is_rewording = tried[-1] in ("Edit", "Reword", "Accept the proposal", "Undo the last change")
            later = person.do(memory_id, "Mark ignored" if is_rewording else "Edit", f"Later {len(tried)}")
            person.undo(answer)
            person.undo(later)
            expected, before = before, person.sees(ids)
            assert with_files_parsed(before) == with_files_parsed(expected), tried
        else:
            undone = person.undo(answer)
            assert person.sees(ids) == before, tried
            if chance.random() < 0.7:
                person.undo(undone)
                before = person.sees(ids)
                assert before == after, tried
