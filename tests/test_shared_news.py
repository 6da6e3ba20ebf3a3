"""Each change that someone else makes to a shared lesson is in review once."""

import pytest

from pmb_lsp.exchange.shared_files import FOLDER
from tests.support.team import clone_of, commit, reasons, rewrite, share, worktree_of, write_lesson

DOWN, UP = "Round invoice totals down", "Round invoice totals up"


@pytest.fixture
def team(project):
    """My lesson and its file, a teammate's clone, and a way to commit there and pull that here."""
    lesson, file = share(project, DOWN)
    commit(project)
    teammate = clone_of(project)

    def pull(message="Lessons"):
        made = commit(teammate, message)
        project.git("pull", "-q", str(teammate.root))
        return made

    return lesson, file, teammate, pull


def act(project, label):
    [row] = project.ask("review")
    [action] = (each for each in row["actions"] if each["label"] == label)
    return project.editor().command(action["command"], **action["argument"])


def test_my_own_changes_and_what_came_with_a_clone_are_no_news(project, team):
    lesson, _, teammate, _ = team
    assert reasons(teammate) == {}
    other = worktree_of(project, "other")
    other.contents()

    for change in (["edit", lesson, "--text", UP], ["undo", lesson], ["share", lesson, "--off"]):
        project.ask(*change)
        commit(project)
        other.git("merge", "-q", project.git("rev-parse", "HEAD").strip())
        assert (reasons(project), reasons(other)) == ({}, {})


def test_a_rewording_is_shown_with_its_difference_and_commit_until_it_is_seen_anywhere(project, team):
    _, file, teammate, pull = team
    other = worktree_of(project, "other")
    rewrite(teammate, file, DOWN, UP)
    made = pull("Round the other way")

    assert reasons(project) == {
        UP: f"shared lesson reworded by Test in {made} (“Round the other way”), in {file}: "
        f"it read “{DOWN}”, and now reads “{UP}”"
    }
    assert reasons(other) == {}
    act(project, "Seen")
    other.git("merge", "-q", made)
    for step in ("HEAD~1", "-"):
        project.git("checkout", "-q", step)
        assert (reasons(project), reasons(other), project.git("status", "-s")) == ({}, {}, "")


def test_changes_that_pile_up_are_one_row_against_what_i_last_saw(project, team):
    _, file, teammate, pull = team
    rewrite(teammate, file, DOWN, "Round somehow")
    pull()
    project.contents()
    rewrite(
        teammate, file, "---\n\nRound somehow", f"anchor: tests/\nrule: float($X)\nalways: true\n---\n\n{UP}"
    )
    pull()

    [said] = reasons(project).values()

    for part in (f"it read “{DOWN}”", "now on tests/**", "had no rule", "every"):
        assert part in said


def test_an_addition_a_removal_and_a_revert_are_each_news(project, team):
    _, file, teammate, pull = team
    write_lesson(teammate, "refunds.md", "Refunds need a reason")
    made = pull()
    assert f"added by Test in {made}" in reasons(project)["Refunds need a reason"]
    act(project, "Seen")

    for change in (lambda: rewrite(teammate, file, DOWN, UP), (teammate.root / file).unlink):
        change()
        made = pull()
        assert made in "".join(reasons(project).values())
        act(project, "Seen")
        teammate.git("revert", "-n", "HEAD")
        made = pull()
        assert made in reasons(project)[DOWN]
        act(project, "Seen")
        assert reasons(project) == {}


def test_a_removed_lesson_is_not_told_and_can_be_kept_as_my_own(project, team):
    _, file, teammate, pull = team
    teammate.git("rm", "-q", file)
    pull()
    assert DOWN not in project.hooked().start()

    undo = act(project, "Keep it as my own")["undo"]
    assert (DOWN in project.hooked().start(), reasons(project)) == (True, {})

    project.editor().command(undo["command"], **undo["argument"])
    assert (project.contents(), [*reasons(project)]) == ([], [DOWN])


@pytest.mark.parametrize("way_back", ["git", "review"])
def test_an_agents_edit_of_a_file_is_credited_to_it_and_can_be_taken_back(project, team, way_back):
    lesson, file, _, _ = team
    talk = project.hooked()
    talk.prompt("tidy the lessons")
    talk.edit(file, DOWN, UP)

    assert "reworded by agent:claude-code in this checkout, not committed" in reasons(project)[UP]
    assert project.ask("show", lesson)["corrected_by"] == "agent:claude-code"
    assert "cannot" in project.refusal("forget", lesson, env={"CLAUDECODE": "1"})
    project.git("checkout", ".") if way_back == "git" else act(project, "Undo the change in its file")

    [mine] = project.ask("list")
    assert (mine["content"], mine["corrected_by"], mine["details"], reasons(project)) == (DOWN, None, {}, {})
    assert project.git("status", "-s", FOLDER) == ""


def test_each_return_to_an_earlier_text_is_news(project, team):
    lesson, file, teammate, pull = team
    for old, new in ((DOWN, UP), (UP, DOWN), (DOWN, UP)):
        rewrite(teammate, file, old, "Round somehow")
        commit(teammate)
        rewrite(teammate, file, "Round somehow", new)
        made = pull()
        assert f"in {made} " in reasons(project)[new]
        assert f"it read “{old}”" in reasons(project)[new]
        project.ask("confirm", lesson)


def test_an_agent_that_writes_a_text_which_i_undid_makes_news(project, team):
    lesson, file, _, _ = team
    project.ask("edit", lesson, "--text", UP)
    project.ask("undo", lesson)
    talk = project.hooked()
    talk.prompt("tidy the lessons")

    talk.edit(file, DOWN, UP)

    assert "reworded by agent:claude-code" in reasons(project)[UP]


def test_a_file_that_displaces_my_own_later_words_is_news_once(project):
    project.git("switch", "-qc", "lessons")
    lesson, _ = share(project, DOWN)
    commit(project)
    project.git("switch", "-q", "-")
    project.ask("edit", lesson, "--text", UP)

    project.git("switch", "-q", "lessons")

    assert f"it read “{UP}”" in reasons(project)[DOWN]
    project.ask("confirm", lesson)
    for _ in range(2):
        project.git("switch", "-q", "-")
        assert reasons(project) == {}


def test_old_commits_of_a_clone_and_a_sparse_checkout_make_no_news(project):
    write_lesson(project, "round.md", DOWN)
    write_lesson(project, "old.md", "Use Python 2")
    commit(project)
    rewrite(project, f"{FOLDER}/round.md", DOWN, UP)
    project.git("rm", "-q", f"{FOLDER}/old.md")
    commit(project)
    clone = clone_of(project)

    for step in ("checkout -q HEAD~1", "checkout -q -", "sparse-checkout set ledgerly"):
        clone.git(*step.split())
        assert reasons(clone) == {}


def test_a_hand_edit_is_credited_to_its_commit_and_a_long_text_is_shown_where_it_differs(project):
    start, end = "before " * 30, " after" * 30
    write_lesson(
        project, "round.md", f"{start}down{end}", author="First Clone", rule="f($X)", language="python"
    )
    commit(project)
    project.ask("confirm", project.ask("list")[0]["id"])
    rewrite(project, f"{FOLDER}/round.md", "down", "up")
    rewrite(project, f"{FOLDER}/round.md", "python", "go")
    commit(project)

    [row] = project.ask("review")

    assert row["corrected_by"] == "person:team:Test"
    assert f"now reads “… {'before ' * 12}up{' after' * 12} …”" in row["reasons"][0]
    assert "now has the rule f($X) in go" in row["reasons"][0]


def test_the_folder_may_once_have_been_a_link(project):
    (project.root / ".pmb-lsp").mkdir()
    (project.root / FOLDER).symlink_to("../tests")
    commit(project)
    (project.root / FOLDER).unlink()
    write_lesson(project, "round.md", DOWN)

    assert f"added by Test in {commit(project)}" in reasons(project)[DOWN]


def test_an_original_that_is_read_after_its_rewording_keeps_its_author(project):
    write_lesson(project, "round.md", DOWN, author="First Clone", id="round")
    commit(project)
    other = worktree_of(project, "other")
    rewrite(other, f"{FOLDER}/round.md", DOWN, UP)
    other.contents()

    assert [(each["content"], each["corrected_by"]) for each in project.ask("list")] == [(DOWN, None)]
