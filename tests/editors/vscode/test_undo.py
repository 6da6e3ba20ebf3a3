"""What a change says that it did, and its Undo. The server's tests go through every action."""

import re

import pytest
from playwright.sync_api import expect

from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = pytest.mark.editors

TO_CENTS = f"{FILE}::to_cents"


def test_undoing_a_share_keeps_a_later_rewording(project, window):
    lesson = project.remember("Round down", TO_CENTS)
    expect(window.lenses).to_have_count(1)

    window.lenses.click()
    offered = [action["label"] for action in project.editor().command("pmb.show", id=lesson)["actions"]]
    expect(window.rows.first).to_have_text(offered[0], use_inner_text=True)
    assert window.every_row() == [*offered, "Show it in full"]
    window.choose("Share with the team")
    expect(window.messages).to_contain_text([re.compile(r"\.pmb-lsp/lessons/.*[Cc]ommit")])
    [file] = project.root.glob(".pmb-lsp/lessons/*")
    window.lenses.click()
    window.choose("Edit")
    window.answer("Edit", "Round to even")
    expect(window.lenses).to_contain_text(["Round to even"])
    with window.under_the_bell() as notifications:
        notifications.filter(has_text="Shared:").get_by_role("button", name="Undo").click()

    eventually(lambda: not file.exists())
    assert [project.ask("show", lesson)[field] for field in ("content", "shared")] == ["Round to even", False]


def test_undoing_an_accepted_proposal_puts_it_back_in_review(project, window):
    lesson = project.remember("Deploy on Fridays", TO_CENTS)
    project.agent().call("propose", ulid=lesson, why="Safer", text="Deploy on Mondays")

    window.command("PMB: Review Lessons")
    window.act_on(window.rows.first, "Accept")
    expect(window.lenses).to_contain_text(["Deploy on Mondays"])
    window.press("Undo")

    expect(window.lenses).to_contain_text(["Deploy on Fridays"])
    window.command("PMB: Review Lessons")
    expect(window.rows).to_have_text([re.compile('Fridays.*proposes "Deploy on Mondays"')])


def test_a_shared_lessons_new_anchor_is_offered_apart_from_its_edit(project, window):
    project.ask("share", project.remember("Round down", TO_CENTS))
    [file] = project.root.glob(".pmb-lsp/lessons/*")
    expect(window.lenses).to_contain_text(["shared"])
    window.word("to_cents").dblclick()
    window.page.keyboard.type("as_cents")
    window.page.keyboard.press("Control+s")
    expect(window.toasts).to_contain_text("has the old anchor")

    window.command("PMB: Edit Lesson")
    window.choose("Round down")
    expect(window.picker.locator("input")).to_have_value("Round down")
    window.page.keyboard.press("Escape")
    window.hover("as_cents").get_by_text("Write the new anchor").click()

    eventually(lambda: "as_cents" in file.read_text())


def test_adding_a_lesson_says_if_it_exists_or_held_a_password(project, window):
    project.remember("Round down", TO_CENTS)
    window.word("to_cents").click()

    for text, said in [("Round down", "Already"), ("Log in with password=Tr0ub4dor3xyz", "[Rr]edact")]:
        window.clear_messages()
        window.command("PMB: Add Lesson Here")
        window.answer("Add a lesson", text)
        window.says_once(said)


def test_erasing_waits_for_agreement_to_a_sentence_that_names_all_that_goes(project, window):
    kept, twin = (project.remember(text, TO_CENTS) for text in ("Round down", "Write a space as %20"))
    project.editor().command("pmb.merge", id=twin, into=kept)
    expect(window.lenses).to_contain_text(["Round down"])
    expect(window.lenses).to_have_count(1)

    window.lenses.click()
    window.choose("Erase")
    expect(window.dialog).to_contain_text(re.compile("Round down.*Write a space as %20"))
    window.dialog.get_by_role("button", name="Cancel").click()
    window.hover("to_cents").get_by_text("Erase").click()
    expect(window.dialog).to_contain_text("Write a space as %20")  # not decoded once too often
    assert project.contents() == ["Round down"]
    window.dialog.get_by_role("button", name="Yes").click()

    window.says_once("Erased")
    expect(window.lenses).to_have_count(0)
    expect(window.toasts.get_by_role("button", name="Undo")).to_have_count(0)
