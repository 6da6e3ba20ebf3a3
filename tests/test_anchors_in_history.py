"""What git's history says of code that is not where its anchor was made."""

import subprocess

import pytest

from pmb_lsp.code.anchors.file_sets import CheckoutFiles
from pmb_lsp.code.anchors.git_search import GitAnswers, follow_in_checkout
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.anchors.trail import first_trail
from pmb_lsp.code.files import saved_source
from pmb_lsp.code.index import Indexer
from pmb_lsp.code.worker import Worker
from pmb_lsp.workspace.checkout import find_checkout

MONEY = "ledgerly/money.py"
REFUND = "\n\ndef refund(order):\n    return -order.total + order.shipping\n"
MANY = 60


def anchor_on(project, written):
    checkout = find_checkout(project.root)
    return AnchorResolver(checkout, lambda path: saved_source(checkout, path), Worker()).resolve(written)


def locate(project, anchor):
    checkout = find_checkout(project.root)
    files = CheckoutFiles(checkout, Indexer(checkout, Worker()).refresh())
    return follow_in_checkout(anchor, first_trail(anchor), files, GitAnswers(files.checkout))[0]


def commit_often(project, branches):
    """A new version of the file on each of these branches, each newer than any other commit."""
    text, stream = (project.root / MONEY).read_text(), []
    for number, branch in enumerate(branches):
        version = f"{text}# {number}\n"
        stream += [f"commit refs/heads/{branch}", f"committer A <a@example.com> {4 * 10**9 + number} +0000"]
        stream += ["data 0", *([] if branch in branches[:number] else ["from HEAD^0"])]
        stream += [f"M 644 inline {MONEY}", f"data {len(version.encode())}", version]
    subprocess.run(
        ["git", "fast-import", "--quiet"], input="\n".join(stream).encode(), cwd=project.root, check=True
    )


def add_refunds_on_a_branch(project):
    project.git("switch", "-qc", "refunds")
    project.write(MONEY, (project.root / MONEY).read_text() + REFUND)
    project.git("commit", "-qam", "Add refunds")


def test_code_on_an_old_branch_among_many_is_elsewhere(project):
    add_refunds_on_a_branch(project)
    anchor = anchor_on(project, f"{MONEY}::refund")
    project.git("switch", "-q", "-")
    commit_often(project, [f"newer-{number}" for number in range(MANY)])

    assert locate(project, anchor).state == "elsewhere"


@pytest.mark.parametrize("merge", ["--ff-only", "--squash"])
def test_code_that_was_deleted_long_ago_is_gone_though_an_old_branch_has_it(project, merge):
    without = (project.root / MONEY).read_text()
    add_refunds_on_a_branch(project)
    anchor = anchor_on(project, f"{MONEY}::refund")
    project.git("switch", "-q", "-")
    project.git("merge", "-q", merge, "refunds")
    project.git("commit", "-q", "--allow-empty", "-m", "Take refunds")
    project.write(MONEY, without)
    project.git("commit", "-qam", "Drop refunds")
    commit_often(project, ["later"] * MANY)
    project.git("switch", "-q", "later")

    assert locate(project, anchor).state == "gone"


def test_a_passage_that_was_deleted_long_ago_is_gone_though_an_old_branch_has_it(project):
    without = (project.root / MONEY).read_text()
    project.write(MONEY, "# Amounts are whole cents, as the bank sends them\n\n" + without)
    project.git("commit", "-qam", "Explain")
    project.git("branch", "old")
    anchor = anchor_on(project, f"{MONEY}:1")
    project.write(MONEY, without)
    project.git("commit", "-qam", "Say less")
    commit_often(project, ["later"] * MANY)
    project.git("switch", "-q", "later")

    assert locate(project, anchor).state == "gone"


def test_a_binary_file_is_followed_through_the_renames_that_git_knows(project):
    (project.root / "logo.png").write_bytes(b"\x89PNG\0\0" + bytes(range(256)))
    project.git("add", ".")
    project.git("commit", "-qm", "Add a logo")
    anchor = anchor_on(project, "logo.png")

    project.git("mv", "logo.png", "brand.png")
    assert locate(project, anchor).anchor.path == "brand.png"

    project.git("commit", "-qm", "Rename it")
    project.git("mv", "brand.png", "ledgerly/mark.png")
    project.git("commit", "-qm", "Move it")
    assert (locate(project, anchor).state, locate(project, anchor).anchor.path) == (
        "here",
        "ledgerly/mark.png",
    )

    project.git("rm", "-q", "ledgerly/mark.png")
    assert locate(project, anchor).state == "gone"


def test_an_empty_file_is_not_taken_for_another(project):
    project.write("py.typed", "")
    project.git("add", ".")
    project.git("commit", "-qm", "Mark as typed")
    anchor = anchor_on(project, "py.typed")

    project.git("rm", "-q", "py.typed")
    project.write("logs/.gitkeep", "")
    project.git("add", ".")

    assert locate(project, anchor).state == "gone"
