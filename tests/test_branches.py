"""Goals, decisions and activity stay with their branch until it merges."""

import json
import shutil
import time
from contextlib import closing

import pytest

from pmb_lsp.cli.common import connector_for
from pmb_lsp.domain.author import remote
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace import checkout as checkouts
from pmb_lsp.workspace.checkout import find_checkout
from tests.editors.dashboard.served import Served
from tests.support.machine import Project, eventually

DECISION, GOAL = "Refunds go through a ledger of their own", "Ship partial refunds"
TABLE = "".join(f"rate_{number} = {number}\n" for number in range(9))


@pytest.fixture
def main(project):
    project.git("branch", "-M", "main")
    commit(project, "rates.txt", TABLE)
    return project


def commit(project, path, text=None):
    project.write(path, text or f"the text of {path}\n")
    project.git("add", path)
    project.git("commit", "-qm", f"Change {path}")


def change(project, old, new):
    commit(project, "rates.txt", (project.root / "rates.txt").read_text().replace(old, new))


def worktree(project, name, *options):
    root = project.machine.folder / name.replace("/", "-")
    project.git("worktree", "add", "-q", str(root), *(options or ("-b", name)))
    return Project(project.machine, root)


def clone(project, name, *options):
    project.git("clone", "-q", *options, project.root.as_uri(), str(project.machine.folder / name))
    return Project(project.machine, project.machine.folder / name)


def decide(project, text=DECISION, **fields):
    with closing(project.agent()) as agent:
        return agent.record(text, "decision", **fields)


def is_told(project, text=DECISION):
    return text in project.printed("handoff")


def abandoned(project):
    return [each for each in project.ask("review") if "before this work was merged" in each["reasons"][0]]


def fate(project):
    """Of the only memory: `merged`, `abandoned`, or its branch."""
    [memory] = project.ask("list")
    return "abandoned" if abandoned(project) else memory["branch"] or "merged"


def squash(project, name):
    project.git("merge", "-q", "--squash", name)
    project.git("commit", "-qm", "Add refunds (#7)")


def rebase(project, name):
    """As a forge does it: the branch itself stays where it is."""
    project.git("cherry-pick", f"HEAD..{name}")


def merge(project, name):
    project.git("merge", "-q", "--no-ff", "--no-edit", name)


def merge_in_own_words(project, name):
    project.git("merge", "-q", "--no-ff", "-m", "Take it in", name)


def fast_forward(project, name):
    project.git("rebase", "-q", "main", name)
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--ff-only", name)


def test_every_way_out_keeps_work_to_its_branch_and_search_labels_it(main):
    feature = worktree(main, "feature/refunds")
    writer, anchor = feature.agent(), "rates.txt"
    items = [
        {"type": "decision", "content": DECISION, "anchor": anchor},
        {"type": "goal", "title": GOAL},
        {"type": "plan", "title": "Refunds first, then exports"},
        {"type": "milestone", "chain_name": "release", "title": "Refunds compile"},
        {"type": "summary", "content": "Refunds are half done"},
        {"type": "activity", "content": "Sketched the refunds table"},
    ]
    ids = writer.call("record_batch", items=items)["ids"]
    lesson = writer.record("Never round a refund twice")

    def ways_out(project):
        agent, conversation, editor = project.agent(), project.hooked(), project.editor()
        editor.open(anchor)
        return {
            "warning": project.agent()
            .call("record_batch", items=[{"type": "summary", "content": "Read on refunds"}])
            .get("missed"),
            "start": conversation.start() + conversation.prompt("hello"),
            "compaction": conversation.start("compact"),
            "prepare": agent.call("prepare", message="refunds go through a ledger; ship partial refunds"),
            "brief": agent.call("session_brief"),
            "overview": agent.call("project_overview"),
            "goals": agent.call("list_goals"),
            "lenses": editor.titles(anchor),
        }

    for way, said in ways_out(feature).items():
        assert DECISION in json.dumps(said) or GOAL in json.dumps(said), way
    for way, said in ways_out(main).items():
        assert not [i for i in items if i.get("content", i.get("title")) in json.dumps(said)], way
    assert "on the branch feature/refunds" in feature.printed("handoff")

    branches = {each["id"]: each["branch"] for each in main.ask("list")}
    assert ([branches[each] for each in ids], branches[lesson]) == (["feature/refunds"] * 6, None)
    assert main.agent().call("recall", query=DECISION)["results"][0]["branch"] == "feature/refunds"
    for command in (["list"], ["show", ids[0]], ["recall", DECISION]):
        assert "on the branch feature/refunds" in main.printed(*command)


def test_where_work_stopped_is_the_checkouts_own_even_after_a_merge(main):
    failing, passing = worktree(main, "a"), worktree(main, "b")

    def work(project, passed):
        conversation = project.hooked()
        conversation.prompt("Raise the first rate")
        conversation.edit("rates.txt", "rate_0 = ", "rate_0 = 1")
        conversation.tests(passed=passed)
        conversation.stop()

    def stopped(project):
        return [line for line in project.hooked().start().splitlines() if "where work stopped" in line]

    for project, passed in ((failing, False), (failing, True), (failing, False), (passing, True)):
        work(project, passed)
    passing.git("commit", "-qam", "Raise it")
    merge(main, "b")
    assert "fail" in stopped(failing)[0]
    assert "fail" not in stopped(passing)[0]
    assert not stopped(main)
    assert len(main.agent().call("session_brief")["done"]) == 1


@pytest.mark.parametrize("is_watched", [True, False])
@pytest.mark.parametrize("land", [merge, fast_forward, squash, rebase])
def test_a_merge_of_any_kind_tells_the_work_everywhere_for_good(main, land, is_watched):
    main.git("checkout", "-qb", "refunds")
    decide(main, "Before the first commit")
    commit(main, "refunds.txt")
    decide(main)
    if not is_watched:
        main.printed("stop")
    change(main, "rate_4 = 4", "rate_4 = 40")
    main.git("checkout", "-q", "main")
    change(main, "rate_2 = 2", "rate_2 = 20")
    assert not (is_watched and is_told(main))
    land(main, "refunds")
    change(main, "rate_4 = 40", "rate_4 = 41")
    main.git("branch", "-qD", "refunds")
    assert [each["branch"] for each in main.ask("list")] == [None, None]
    main.git("reflog", "expire", "--expire=now", "--all")
    main.git("gc", "-q", "--prune=now")
    main.printed("stop")
    assert is_told(worktree(main, "other"))
    assert not abandoned(main)


@pytest.mark.parametrize(
    "land", [merge, merge_in_own_words, squash, rebase, lambda main, name: main.git("merge", "-q", name)]
)
def test_a_worktree_that_was_merged_and_removed_unseen_has_merged(main, land):
    feature = worktree(main, "refunds")
    decide(feature)
    main.printed("stop")
    commit(feature, "refunds.txt")
    commit(feature, "exports.txt")
    if land is rebase:
        commit(main, "other.txt")
    land(main, "refunds")
    main.git("worktree", "remove", str(feature.root))
    main.git("branch", "-qD", "refunds")
    assert fate(main) == "merged"


@pytest.mark.parametrize("land", [merge, squash])
def test_a_merge_on_the_remote_counts_once_it_is_fetched(main, land):
    main.git("branch", "-M", "production")
    mine = clone(main, "mine")
    mine.git("checkout", "-qb", "refunds")
    commit(mine, "refunds.txt")
    decide(mine)
    mine.git("push", "-q", "origin", "refunds")
    main.git("checkout", "-q", "refunds")
    commit(main, "refunds.txt", "as a reviewer would have it\n")
    main.git("checkout", "-q", "production")
    land(main, "refunds")
    mine.git("checkout", "-q", "production")
    mine.git("branch", "-qD", "refunds")
    assert fate(mine) == "abandoned"
    mine.git("fetch", "-q")
    assert fate(mine) == "merged"


def test_a_branch_with_no_commit_of_its_own_has_not_merged(main):
    feature = worktree(main, "refunds")
    decide(feature)
    for catch_up in (["merge", "--ff-only"], ["rebase"], ["reset", "--hard"]):
        commit(main, f"{catch_up[0]}.txt")
        feature.git(*catch_up, "-q", "main")
        main.git("merge", "-q", "refunds")
        assert fate(main) == "refunds"
    main.git("worktree", "remove", str(feature.root))
    main.git("branch", "-qd", "refunds")
    assert fate(main) == "abandoned"


@pytest.mark.parametrize("has_commit", [True, False])
def test_a_removed_worktree_does_not_take_the_merge_of_another(main, has_commit):
    dropped, landed = worktree(main, "dropped"), worktree(main, "landed")
    decide(dropped)
    commit(landed, "landed.txt")
    decide(landed, "Of the one that landed")
    main.printed("stop")
    commit(landed, "more.txt")
    if has_commit:
        commit(dropped, "dropped.txt")
    squash(main, "landed")
    for each in (dropped, landed):
        main.git("worktree", "remove", str(each.root))
        main.git("branch", "-qD", each.root.name)
    assert [each["content"] for each in abandoned(main)] == [DECISION]


def test_a_part_of_a_branch_or_a_rival_change_is_no_merge(main):
    feature = worktree(main, "refunds")
    decide(feature)
    commit(feature, "refunds.txt")
    change(feature, "rate_4 = 4", "rate_4 = 40")
    main.git("cherry-pick", "refunds~")
    change(main, "rate_4 = 4", "rate_4 = 44")
    assert fate(main) == "refunds"


@pytest.mark.parametrize("land", [merge, squash])
def test_work_after_a_merge_waits_for_the_next(main, land):
    feature = worktree(main, "refunds")
    commit(feature, "refunds.txt", "one\ntwo\n")
    decide(feature, "Before the merge")
    land(main, "refunds")
    decide(feature)
    assert (is_told(main, "Before the merge"), is_told(main), is_told(feature)) == (True, False, True)
    commit(feature, "refunds.txt", "one\n")
    assert not is_told(main)
    commit(main, "refunds.txt", "one\n") if land is squash else land(main, "refunds")
    assert is_told(main)


def test_work_after_a_merge_has_merged_once_the_branch_is_deleted_with_no_new_commit(main):
    feature = worktree(main, "refunds")
    commit(feature, "refunds.txt")
    merge(main, "refunds")
    decide(feature)
    main.git("worktree", "remove", str(feature.root))
    main.git("branch", "-qd", "refunds")
    assert (fate(main), is_told(main)) == ("merged", True)


def statuses(*projects):
    return [goal["status"] for each in projects for goal in each.agent().call("list_goals")]


@pytest.mark.parametrize("is_restated", [False, True], ids=["update_goal", "record_batch"])
def test_the_status_that_a_branch_gives_a_projects_goal_waits_for_its_merge(main, is_restated):
    goal = main.agent().record(None, "goal", title=GOAL)
    dropped, landed = worktree(main, "dropped"), worktree(main, "landed")
    for each, status in ((landed, "in_progress"), (dropped, "done")):
        commit(each, f"{status}.txt")
        if is_restated:
            assert each.agent().record(None, "goal", title=GOAL, status=status) == goal
        else:
            assert each.agent().call("update_goal", goal_ulid=goal, status=status)["status"] == status
    assert statuses(main, dropped, landed) == ["pending", "done", "in_progress"]
    assert (is_told(main, GOAL), is_told(dropped, GOAL)) == (True, False)
    main.git("worktree", "remove", str(dropped.root))
    main.git("branch", "-qD", "dropped")
    assert (statuses(main), abandoned(main)) == (["pending"], [])
    main.printed("stop")
    squash(main, "landed")
    assert statuses(main) == ["in_progress"]


def test_a_merge_does_not_reopen_a_goal_and_an_export_keeps_a_branchs_status(main, tmp_path):
    goal, feature = main.agent().record(None, "goal", title=GOAL), worktree(main, "refunds")
    commit(feature, "refunds.txt")
    feature.agent().call("update_goal", goal_ulid=goal, status="blocked")
    main.printed("export", "--out", str(tmp_path / "memory.json"))
    other = clone(main, "other")
    other.printed("import", str(tmp_path / "memory.json"))
    assert statuses(other) == ["pending"]
    other.git("checkout", "-q", "refunds")
    assert statuses(other) == ["blocked"]

    main.agent().call("update_goal", goal_ulid=goal, status="cancelled")
    merge(main, "refunds")
    assert statuses(main, feature) == ["cancelled"] * 2


def failed_turn(project):
    conversation = project.hooked()
    conversation.prompt("Raise the first rate")
    conversation.edit("rates.txt", "rate_0 = ", "rate_0 = 1")
    conversation.tests(passed=False)
    return conversation


@pytest.mark.parametrize(
    ("then", "expected"),
    [(["checkout", "-q", "main"], "refunds"), (["checkout", "-qb", "next"], "next")],
    ids=["left-behind", "carried-along"],
)
def test_a_turn_that_ends_on_another_branch_is_journalled_where_its_edits_are(main, then, expected):
    main.git("checkout", "-qb", "refunds")
    conversation = failed_turn(main)
    main.git("commit", "-qam", "Raise it")
    main.git(*then)
    conversation.stop()
    assert fate(main) == expected


def test_a_new_worktree_in_the_folder_of_a_removed_one_has_no_place_where_work_stopped(main):
    first = worktree(main, "fix")
    failed_turn(first).stop()
    first.git("commit", "-qam", "Raise it")
    assert "where work stopped" in first.hooked().start()
    main.git("worktree", "remove", str(first.root))
    merge(main, "fix")
    assert "where work stopped" not in worktree(main, "fix", "-b", "other").hooked().start()


def test_a_squash_counts_though_the_branch_went_on_before_anyone_looked(main):
    feature = worktree(main, "refunds")
    decide(feature)
    main.printed("stop")
    commit(feature, "refunds.txt")
    squash(main, "refunds")
    commit(feature, "exports.txt")
    assert fate(main) == "merged"


def test_abandoned_work_is_in_review_once_to_keep_or_forget(main):
    main.git("checkout", "-qb", "refunds")
    commit(main, "refunds.py", "def refund():\n    return 1\n")
    decision = decide(main, anchor="refunds.py::refund")
    goal = main.agent().record(None, "goal", title=GOAL)
    main.git("checkout", "-q", "main")
    assert main.ask("recall", DECISION)["results"][0]["ulid"] == decision
    main.git("branch", "-qD", "refunds")
    assert not is_told(main)
    assert not is_told(main, GOAL)
    entries = {each["id"]: each for each in main.ask("review")}
    assert (len(main.ask("review")), len(abandoned(main))) == (2, 2)
    assert "its branch refunds was deleted" in entries[goal]["reasons"][0]
    keep, forget = entries[decision]["actions"][0], entries[goal]["actions"][1]

    editor = main.editor()
    kept = editor.command(keep["command"], **keep["argument"])
    assert "is told on every branch" in kept["done"]
    assert editor.command(forget["command"], **forget["argument"])["undo"]
    assert (is_told(main), main.ask("review")) == (True, [])
    editor.command(kept["undo"]["command"], **kept["undo"]["argument"])
    assert [each["id"] for each in abandoned(main)] == [decision]
    assert not is_told(main)


def test_the_dashboard_names_the_branch_and_offers_its_work_once_it_is_deleted(main):
    main.git("checkout", "-qb", "<b>refunds")
    decision = decide(main)
    main.git("checkout", "-q", "main")
    served = Served(main)
    for page in ("timeline", "recall?q=refunds", f"memory?id={decision}"):
        assert "on the branch &lt;b&gt;refunds" in served.request(page).text, page
    main.git("branch", "-qD", "<b>refunds")
    assert "Keep it for the project" in served.request("review").text


def test_confirming_leaves_living_work_on_its_branch_and_a_move_widens_it(main):
    decision = decide(worktree(main, "refunds"))
    main.ask("confirm", decision)
    assert not is_told(main)
    assert "every branch" in main.ask("edit", decision, "--scope", "project")["done"]
    assert is_told(main)


def test_a_merge_is_nobodys_change(main):
    feature = worktree(main, "refunds")
    decision = decide(feature)
    main.ask("edit", decision, "--text", "Refunds have a ledger")
    commit(feature, "refunds.txt")
    merge(main, "refunds")
    assert main.ask("history", decision)[-1]["reason"] == "refunds was merged into main"
    assert not main.ask("review")
    undone = main.ask("undo", decision)
    assert (undone["content"], undone["branch"]) == (DECISION, None)


def test_a_renamed_branch_keeps_its_work_and_a_name_used_again_has_none(main):
    main.git("checkout", "-qb", "fix")
    decide(main)
    main.printed("stop")
    main.git("branch", "-m", "refunds")
    commit(main, "refunds.txt")
    main.git("checkout", "-qb", "fix", "main")
    assert (fate(main), is_told(main)) == ("refunds", False)
    main.printed("stop")
    main.git("branch", "-qD", "refunds")
    main.git("checkout", "-qb", "refunds")
    commit(main, "unrelated.txt")
    assert (fate(main), is_told(main)) == ("abandoned", False)
    main.git("checkout", "-q", "main")
    merge(main, "refunds")
    assert fate(main) == "abandoned"


def test_a_name_that_is_used_again_within_one_second_is_another_branch(main):
    main.machine.env["GIT_COMMITTER_DATE"] = f"{int(time.time())} +0000"  # which reflogs go by
    main.git("checkout", "-qb", "fix")
    decide(main)
    main.printed("stop")
    for name in ("dropped.txt", "landed.txt"):
        commit(main, name)
        main.git("checkout", "-q", "main")
        if name == "dropped.txt":
            main.git("branch", "-qD", "fix")
            main.git("checkout", "-qb", "fix")
    squash(main, "fix")
    assert fate(main) == "abandoned"


def test_a_branch_that_was_renamed_merged_and_deleted_unseen_has_merged(main):
    main.git("checkout", "-qb", "fix")
    decide(main)
    main.printed("stop")
    main.git("branch", "-m", "refunds")
    commit(main, "refunds.txt")
    main.git("checkout", "-q", "main")
    squash(main, "refunds")
    main.git("branch", "-qD", "refunds")
    assert fate(main) == "merged"


def test_a_deleted_branch_that_is_brought_back_has_its_work_again(main):
    main.git("checkout", "-qb", "refunds")
    decide(main)
    commit(main, "refunds.txt")
    tip = main.git("rev-parse", "HEAD").strip()
    main.git("checkout", "-q", "main")
    main.git("branch", "-qD", "refunds")
    assert fate(main) == "abandoned"
    main.git("checkout", "-qb", "refunds", tip)
    assert (fate(main), is_told(main)) == ("refunds", True)


def test_a_branch_made_from_another_merges_by_its_own_commits(main):
    lower = worktree(main, "lower")
    commit(lower, "lower.txt")
    decide(lower, "Of the lower branch")
    upper = worktree(main, "upper", "-b", "upper", "lower")
    decide(upper)
    assert not is_told(upper, "Of the lower branch")
    squash(main, "lower")
    main.git("worktree", "remove", str(lower.root))
    main.git("branch", "-qD", "lower")
    assert (is_told(main, "Of the lower branch"), is_told(main)) == (True, False)
    commit(upper, "upper.txt")
    assert not is_told(main)
    squash(main, "upper")
    assert is_told(main)


def test_work_follows_its_commits_into_another_unmerged_branch(main):
    release = worktree(main, "release")
    main.git("checkout", "-qb", "refunds")
    commit(main, "refunds.txt")
    decide(main)
    main.git("checkout", "-q", "main")
    merge(release, "refunds")
    main.git("branch", "-qD", "refunds")
    assert (fate(main), is_told(release), is_told(main)) == ("release", True, False)
    squash(main, "release")
    assert fate(main) == "merged"


def test_one_text_on_two_branches_is_two_memories_and_is_told_once(main):
    one, other = worktree(main, "one"), worktree(main, "other")
    ids = [each.agent().record(None, "goal", title=GOAL) for each in (one, one, other)]
    assert ids[0] == ids[1] != ids[2]
    main.agent().call("update_goal", goal_ulid=ids[0], status="blocked")
    goals = [[goal["status"] for goal in each.agent().call("list_goals")] for each in (one, other, main)]
    assert goals == [["blocked"], ["pending"], []]
    assert "only on its branch" in main.refusal("duplicates", "--merge", ids[0], ids[2])
    everywhere = main.agent().record(None, "goal", title=GOAL)
    assert everywhere not in ids
    assert len(other.agent().call("list_goals")) == 1
    assert worktree(main, "third").agent().record(None, "goal", title=GOAL) == everywhere


def test_near_duplicates_are_merged_only_once_both_hold_for_the_project(semantic_project, main):
    feature = worktree(main, "refunds")
    decide(feature)
    decide(main, f"{DECISION}.")
    main.printed("warmup")
    assert not main.ask("duplicates")["pairs"]
    assert len(main.ask("list")) == 2
    commit(feature, "refunds.txt")
    merge(main, "refunds")
    eventually(lambda: len(main.ask("list")) == 1)


def test_user_wide_work_and_a_remote_agents_belong_to_no_branch(main):
    main.git("checkout", "-qb", "refunds")
    decide(main, "Use tabs everywhere", scope="user")
    decide(main)
    main.ask("token", "add", "ci")
    connector = connector_for(find_checkout(main.root), remote("ci"))
    with closing(Client(lambda: connector.connect("api"))) as client:
        client.api.memories.record(items=[{"type": "summary", "content": "Nightly build fixed"}])
        assert DECISION not in json.dumps(client.api.briefing.session_brief(minutes=None))
    assert [each["branch"] for each in main.ask("list")] == [None, "refunds", None]
    assert not is_told(main, "Nightly build fixed")


def test_work_on_a_detached_head_stays_in_its_checkout_and_joins_its_branch(main):
    detached, other = worktree(main, "one", "--detach"), worktree(main, "other", "--detach")
    decide(detached)
    commit(detached, "refunds.txt")
    assert (is_told(detached), is_told(other), is_told(main)) == (True, False, False)
    assert "on a detached head" in main.printed("list")
    detached.git("switch", "-qc", "refunds")
    assert (fate(main), is_told(detached)) == ("refunds", True)
    decide(other, "Never finished")
    main.git("worktree", "remove", str(other.root))
    assert "detached head" in abandoned(main)[0]["reasons"][0]


def test_during_a_rebase_work_belongs_to_the_branch_that_is_rebased(main):
    feature = worktree(main, "refunds")
    commit(feature, "refunds.txt")
    feature.git("-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "-qi", "main")
    decide(feature)
    assert (fate(main), is_told(feature)) == ("refunds", True)
    feature.git("rebase", "--continue")
    squash(main, "refunds")
    assert fate(main) == "merged"


def test_a_shallow_clone_sees_a_squash_and_says_what_it_may_miss(main):
    shallow = clone(main, "shallow", "--depth=1")
    for name in ("refunds", "exports"):
        shallow.git("checkout", "-qb", name, "main")
        commit(shallow, f"{name}.txt")
        decide(shallow, f"About {name}")
    shallow.git("checkout", "-q", "main")
    squash(shallow, "refunds")
    shallow.git("branch", "-qD", "refunds", "exports")
    [entry] = abandoned(shallow)
    assert (entry["content"], is_told(shallow, "About refunds")) == ("About exports", True)
    assert "shallow" in entry["reasons"][0]


def test_outside_git_and_before_the_first_commit_work_is_the_projects(machine):
    folder = machine.project(git=False)
    decide(folder, "Outside git")
    folder.git("init", "-qb", "production")
    decide(folder, "Before any commit")
    commit(folder, "first.txt")
    decide(folder, "On the only branch")
    folder.git("checkout", "-qb", "refunds")
    decide(folder)
    assert [each["branch"] for each in folder.ask("list")] == ["refunds", None, None, None]
    shutil.rmtree(folder.root / ".git" / "logs")
    commit(folder, "refunds.txt")
    folder.git("checkout", "-q", "production")
    folder.git("branch", "-m", "main")
    squash(folder, "refunds")
    assert is_told(folder)


@pytest.mark.parametrize(
    "name", ["тема/возвраты", "a\u00a0b", "x\udcff", "fix/ghp_" + "aB3dE6gH9" * 4, "a(b)+'<i>"]
)
def test_any_name_that_git_takes_is_followed(main, name):
    main.git("checkout", "-qb", name)
    decide(main)
    commit(main, "refunds.txt")
    assert is_told(main)
    main.git("checkout", "-q", "main")
    assert not is_told(main)
    squash(main, name)
    assert is_told(main)


def test_a_teammates_branch_that_was_only_checked_out_here_merges(main):
    commit(worktree(main, "refunds"), "refunds.txt")
    mine = clone(main, "mine")
    mine.git("checkout", "-q", "refunds")
    decide(mine)
    squash(main, "refunds")
    mine.git("fetch", "-q")
    assert fate(mine) == "merged"


def test_the_repositorys_configuration_runs_nothing_and_hides_no_squash(main):
    mark = main.machine.folder / "ran"
    for key in ("diff.external", "diff.any.textconv", "diff.any.command", "gpg.program"):
        main.git("config", key, f"touch {mark}")
    for key in ("log.showSignature", "log.follow", "diff.noprefix", "diff.renames"):
        main.git("config", key, "true")
    main.git("config", "color.ui", "always")
    commit(main, ".gitattributes", "* diff=any\n")
    feature = worktree(main, "refunds")
    decide(feature)
    feature.git("mv", "rates.txt", "new rates.txt")
    commit(feature, "logo.png", b"\0\1\2")
    squash(main, "refunds")
    mark.unlink(missing_ok=True)
    assert (fate(main), mark.exists()) == ("merged", False)


def test_an_export_keeps_work_with_its_branch(main, tmp_path):
    feature = worktree(main, "refunds")
    decide(feature)
    commit(feature, "refunds.txt")
    main.ask("list")
    main.printed("export", "--out", str(tmp_path / "memory.json"))
    other = clone(main, "other")
    other.printed("import", str(tmp_path / "memory.json"))
    assert (fate(other), is_told(other)) == ("refunds", False)
    other.git("checkout", "-q", "refunds")
    assert is_told(other)
    squash(main, "refunds")
    other.git("fetch", "-q")
    assert fate(other) == "merged"


def test_git_runs_only_after_a_ref_has_changed_and_writes_nothing(main, monkeypatch):
    feature = worktree(main, "refunds")
    decide(feature)
    commit(feature, "refunds.txt")
    change(main, "rate_4 = 4", "rate_4 = 40")
    main.printed("stop")
    squash(main, "refunds")
    files = {each: each.stat().st_mtime_ns for each in (main.root / ".git").rglob("*") if each.is_file()}
    assert fate(main) == "merged"
    decide(feature, "Still open")
    assert is_told(feature, "Still open")
    assert files == {
        each: each.stat().st_mtime_ns for each in (main.root / ".git").rglob("*") if each.is_file()
    }

    commands, run = [], checkouts._run_git
    monkeypatch.setattr(checkouts, "_run_git", lambda *given: commands.append(given[1]) or run(*given))
    assert is_told(feature, "Still open")
    assert not commands
    commit(feature, "more.txt")
    eventually(lambda: commands)  # nobody has asked
