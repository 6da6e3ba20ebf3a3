"""In each checkout, the shared lessons are what its files say."""

import json
import subprocess

import pytest

from pmb_lsp.exchange.shared_files import FOLDER
from tests.story.play import FILE, LINE
from tests.support.team import clone_of, commit, reasons, rewrite, share, worktree_of, write_lesson

DOWN, UP = "Round invoice totals down", "Round invoice totals up"
CENTS = f"{FILE}::to_cents"
TAX = "def add_tax(amount):\n    return float(amount) * 1.2\n"


def recalled(project, query):
    return [each["content"] for each in project.ask("recall", query)["results"]]


def test_two_worktrees_each_serve_their_own_text_anchor_trigger_and_rule(project):
    project.ask("config", "set", "inject.standing_tokens", "0")
    lesson, file = share(project, DOWN, "--at", CENTS, "--rule", "int($X)", "--command", "tox")
    commit(project)
    other, editor, agent = worktree_of(project, "other"), project.editor(), project.agent()
    editor.open(FILE)
    other_editor = other.editor()
    other_editor.open(FILE)
    write_lesson(other, file.removeprefix(f"{FOLDER}/"), UP, id=lesson, anchor="tests/*.py", commands="[nox]")
    write_lesson(other, "extra.md", "Refunds need a reason")

    assert sorted(other.contents()) == ["Refunds need a reason", UP]
    assert project.contents() == recalled(project, "refunds round up") == [DOWN]
    assert recalled(other, "invoice totals")[0] == UP
    assert [each["content"] for each in agent.call("find_lessons", query="invoice totals")] == [DOWN]
    past = agent.call("recall", query="invoice", as_of="2999-01-01")["results"]
    assert ([each["content"] for each in past], project.ask("status")["memories"]) == ([DOWN], 1)
    assert editor.titles_once(FILE, bool)[0][0] == LINE
    assert other_editor.titles_once(FILE, lambda titles: not titles) == []
    assert [each["details"].get("rule", {}).get("pattern") for each in project.ask("list")] == ["int($X)"]
    assert "rule" not in other.ask("show", lesson)["details"]
    assert (DOWN in project.hooked().ran("tox"), project.hooked().ran("nox")) == (True, "")
    assert (UP in other.hooked().ran("nox"), other.hooked().ran("tox")) == (True, "")

    project.git("worktree", "remove", "--force", str(other.root))
    project.ask("stop")
    assert project.contents() == [DOWN]
    exported = json.loads(project.printed("export"))["memories"]
    assert [each["content"] for each in exported if each["state"] == "live"] == [DOWN]


def test_each_version_is_found_by_meaning_in_its_own_checkout(semantic_project):
    project = semantic_project
    _, file = share(project, "Deploys wait until the database backup has finished")
    commit(project)
    other = worktree_of(project, "other")
    rewrite(
        other, file, "Deploys wait until the database backup has finished", "Buttons use the brand's green"
    )
    project.remember("Invoices are numbered in sequence")
    other.contents()
    project.ask("warmup")

    assert recalled(project, "releasing while a snapshot is taken")[0].startswith("Deploys")
    assert recalled(other, "which colour for UI controls")[0].startswith("Buttons")
    assert len(recalled(project, "colour")) == len(recalled(other, "colour")) == 2


def test_an_edit_on_a_branch_goes_with_the_branch_and_each_text_keeps_its_evidence(project):
    lesson, _ = share(project, DOWN)
    commit(project)
    project.hooked().whole_turn("round the invoice totals", passed=True)
    evidence = project.ask("show", lesson)["summary"]
    project.git("switch", "-qc", "idea")
    project.ask("edit", lesson, "--text", UP)
    commit(project)
    assert project.ask("show", lesson)["summary"] != evidence

    project.git("switch", "-q", "-")
    project.git("branch", "-qD", "idea")

    assert (project.contents(), project.ask("show", lesson)["summary"], reasons(project)) == (
        [DOWN],
        evidence,
        {},
    )


def test_a_pin_or_a_forgetting_holds_in_every_checkout_and_moves_no_text(project):
    write_lesson(project, "round.md", DOWN)
    commit(project)
    [lesson] = (each["id"] for each in project.ask("list"))
    other = worktree_of(project, "other")
    rewrite(other, f"{FOLDER}/round.md", DOWN, UP)
    other.contents()

    def seen():
        return [[(each["content"], each["pinned"]) for each in one.ask("list")] for one in (project, other)]

    project.ask("pin", lesson)
    assert seen() == [[(DOWN, True)], [(UP, True)]]
    project.ask("undo", lesson)
    assert seen() == [[(DOWN, False)], [(UP, False)]]
    other.ask("forget", lesson)
    assert seen() == [[], []]
    project.ask("restore", lesson)
    assert (seen(), project.git("status", "-s")) == ([[(DOWN, False)], [(UP, False)]], "")


def test_my_lesson_stays_mine_where_its_file_never_was_and_goes_where_the_team_removed_it(project):
    project.git("switch", "-qc", "lessons")
    lesson, file = share(project, DOWN)
    project.ask("edit", lesson, "--text", UP)
    commit(project)
    project.git("switch", "-q", "-")
    assert [(each["content"], each["shared"]) for each in [project.ask("show", lesson)]] == [(DOWN, False)]

    project.git("switch", "-q", "lessons")
    project.git("rm", "-q", file)
    removal = commit(project, "Drop it")
    project.ask("stop")
    project.git("switch", "-q", "-")
    project.git("merge", "-q", "lessons")

    assert project.contents() == []
    assert f"removed by Test in {removal}" in "".join(reasons(project).values())
    assert worktree_of(project, "fresh").contents() == []
    project.ask("restore", lesson)
    assert (len(project.contents()), reasons(project), project.git("status", "-s")) == (1, {}, "")


def test_saying_what_only_another_checkout_shares_records_it_here(project):
    other = worktree_of(project, "other")
    write_lesson(other, "round.md", DOWN)
    assert (other.contents(), project.contents()) == ([DOWN], [])

    project.remember(DOWN)

    assert project.contents() == [DOWN]


def test_a_renamed_and_reworded_file_keeps_its_id_pin_and_history(project):
    lesson, file = share(project, DOWN)
    commit(project)
    teammate = clone_of(project)
    teammate.ask("pin", lesson)
    project.git("mv", file, f"{FOLDER}/money.md")
    rewrite(project, f"{FOLDER}/money.md", DOWN, UP)
    commit(project)

    teammate.git("pull", "-q")

    assert [(each["id"], each["content"], each["pinned"]) for each in teammate.ask("list")] == [
        (lesson, UP, True)
    ]


def test_a_file_without_an_id_is_left_alone_and_keeps_its_lesson_when_it_moves_or_gains_one(project):
    write_lesson(project, "round.md", DOWN)
    commit(project)
    teammate = clone_of(project)
    [ours], [theirs] = ([each["id"] for each in one.ask("list")] for one in (project, teammate))
    project.git("mv", f"{FOLDER}/round.md", f"{FOLDER}/money.md")
    commit(project)
    teammate.git("pull", "-q")
    assert ([each["id"] for each in teammate.ask("list")], teammate.git("status", "-s")) == ([theirs], "")

    project.ask("edit", ours, "--text", UP)
    commit(project)
    teammate.git("pull", "-q")
    teammate.ask("edit", theirs, "--text", "Round half even")

    assert [each["id"] for each in teammate.ask("list")] == [theirs]
    assert f"id: {ours}\n" in (teammate.root / FOLDER / "money.md").read_text()


def test_an_id_cannot_claim_a_memory_that_was_never_shared(project):
    private = project.remember(DOWN)
    project.ask("pin", private)

    write_lesson(project, "claim.md", UP, id=private)

    listed = {each["content"]: (each["id"] == private, each["pinned"]) for each in project.ask("list")}
    assert listed == {DOWN: (True, True), UP: (False, False)}


def test_two_files_with_one_id_are_two_lessons_and_are_named(project):
    lesson, file = share(project, DOWN)
    write_lesson(project, "a-copy.md", UP, id=lesson)

    ids = {each["content"]: each["id"] for each in project.ask("list")}

    assert ids[DOWN] == lesson != ids[UP]
    [problem] = project.ask("share")["problems"]
    assert f"a-copy.md and {file} have the same id" in problem
    commit(project)
    assert {each["content"]: each["id"] for each in worktree_of(project, "other").ask("list")} == ids
    project.ask("stop")
    project.ask("edit", ids[UP], "--text", "Round half even")
    assert (project.ask("share")["problems"], project.ask("show", lesson)["content"]) == ([], DOWN)


@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_a_file_in_conflict_keeps_its_last_good_lesson_and_says_so(project, verb):
    lesson, file = share(project, DOWN)
    commit(project)
    other = worktree_of(project, "other")
    other.ask("edit", lesson, "--text", "Round half even")
    commit(other)
    project.ask("edit", lesson, "--text", UP)
    commit(project)
    other.contents()
    project.ask("stop")

    with pytest.raises(subprocess.CalledProcessError):
        project.git(verb, "other")

    assert (project.contents(), other.contents()) == ([UP], ["Round half even"])
    for said in (reasons(project)[UP], project.printed("share"), project.printed("show", lesson)):
        assert ("conflict markers" in said, "last good lesson" in said, file in said) == (True, True, True)
    project.git(verb, "--abort")
    assert (project.contents(), reasons(project)) == ([UP], {})


@pytest.mark.parametrize("anchor", ["ledgerly/tax.py::add_tax", f"{FILE}::add_tax"])
def test_an_anchor_waits_for_its_code_and_never_widens(project, anchor):
    path = anchor.partition("::")[0]
    write_lesson(project, "tax.md", "Never tax a float", anchor=anchor, rule="float($X)", always="true")
    commit(project)
    [waiting] = project.ask("list")
    talk, editor = project.hooked(), project.editor()
    editor.open(FILE)

    assert (waiting["anchor"], "waits for" in waiting["stale"]) == (anchor, True)
    told = (
        talk.start()
        + talk.prompt("never tax a float")
        + talk.edit(FILE, "    return int(", "    float(1)\n    return int(")
    )
    assert ("Never tax" in told, editor.titles(FILE)) == (False, [])
    project.ask("confirm", waiting["id"])
    assert "waits for" in project.refusal("confirm", waiting["id"])
    assert "waits for" in reasons(project)["Never tax a float"]

    before = (project.root / path).read_text() if path == FILE else ""
    project.write(path, f"{before}\n\n{TAX}")
    [placed] = project.ask("list")
    assert (placed["anchor"], placed["stale"], reasons(project)) == (anchor, None, {})
    assert "Never tax" in project.hooked().read(path)
    assert project.git("status", "-s", FOLDER) == ""


def test_lessons_outlast_the_rules_file_that_a_teammate_moved_them_from(project):
    project.write("AGENTS.md", "- Never round before the last step\n- Never log card numbers\n")
    commit(project)
    teammate = clone_of(project)
    for each in (project, teammate):
        each.ask("import")
    texts = sorted(project.contents())
    project.ask("share", *(each["id"] for each in project.ask("list")))
    project.git("rm", "-q", "AGENTS.md")
    commit(project)

    teammate.git("pull", "-q")

    for each in (project, teammate):
        assert sorted(each.contents()) == texts
        told = each.hooked().start()
        assert (sorted(each.contents()), [text in told for text in texts]) == (texts, [True, True])


def test_a_subprojects_folder_is_named_as_skipped(project):
    project.write(f"ledgerly/{FOLDER}/round.md", DOWN)

    [problem] = project.ask("share")["problems"]

    assert (problem.startswith(f"ledgerly/{FOLDER} was skipped"), project.contents()) == (True, [])
    assert problem in project.printed("doctor")


def test_a_detached_head_and_a_shallow_clone_have_their_own_files_lessons(project):
    lesson, _ = share(project, DOWN)
    commit(project)
    project.ask("edit", lesson, "--text", UP)
    commit(project)
    shallow = clone_of(project, "shallow", "--depth=1")

    project.git("switch", "-q", "--detach", "HEAD~1")

    assert [(each.contents(), reasons(each)) for each in (project, shallow)] == [([DOWN], {}), ([UP], {})]


def test_outside_git_the_files_are_still_the_truth_and_my_own_lesson_is_kept(machine):
    project = machine.project(git=False)
    _, file = share(project, DOWN)
    write_lesson(project, "theirs.md", "Refunds need a reason")
    assert "added in this checkout" in reasons(project)["Refunds need a reason"]

    for each in (file, f"{FOLDER}/theirs.md"):
        (project.root / each).unlink()

    assert (project.contents(), [*reasons(project)]) == ([DOWN], ["Refunds need a reason"])


@pytest.mark.parametrize("file_id", ["money-1", "'money.round'"])
def test_a_file_in_conflict_in_a_new_worktree_says_what_its_commit_has(project, file_id):
    write_lesson(project, "round.md", DOWN, id=file_id)
    commit(project)
    other = worktree_of(project, "other")
    rewrite(project, f"{FOLDER}/round.md", DOWN, UP)
    project.contents()

    for each, text in ((other, DOWN), (project, UP)):
        rewrite(each, f"{FOLDER}/round.md", text, f"<<<<<<< HEAD\n{text}\n=======\nRound\n>>>>>>> x")
        assert each.contents() == [text]


def test_a_proposal_stays_with_the_words_that_it_is_about(project):
    lesson, file = share(project, DOWN)
    commit(project)
    other = worktree_of(project, "other")
    project.agent().call("propose", ulid=lesson, why="banks round otherwise")

    rewrite(other, file, DOWN, UP)

    assert ("proposes" in reasons(other)[UP], "proposes" in reasons(project)[DOWN]) == (False, True)


def test_what_a_rejected_branch_shared_leaves_no_hold_on_other_memories(project):
    mine = project.remember("Always round totals of invoices down")
    project.git("switch", "-qc", "idea")
    write_lesson(project, "round.md", DOWN)
    commit(project)
    [theirs] = (each["id"] for each in project.ask("list") if each["id"] != mine)
    project.ask("duplicates", "--merge", mine, theirs)

    project.git("switch", "-q", "-")

    assert [each["id"] for each in project.ask("list")] == [mine]
    assert project.agent().call("record_batch", items=[{"type": "lesson", "content": DOWN}])["ok"]


def test_a_worktree_that_was_moved_away_and_back_has_its_lessons(project):
    other = worktree_of(project, "other")
    write_lesson(other, "round.md", DOWN)
    other.contents()
    away = str(other.root.with_name("away"))
    project.git("worktree", "move", str(other.root), away)
    commit(project)
    project.contents()

    project.git("worktree", "move", away, str(other.root))

    assert other.contents() == [DOWN]
