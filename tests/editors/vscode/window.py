"""A VS Code window, used through its screen and keyboard."""

import json
import re
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

from tests.support.jsonrpc import DEADLINE
from tests.support.machine import eventually

START_SECONDS = 3 * DEADLINE

expect.set_options(timeout=DEADLINE * 1000)


def _page_in_its_own_window(context):
    """A tab behind another gets two frames a second, and VS Code leaves a lens dead if its frame is late."""
    with context.expect_page() as opened:
        context.pages[0].evaluate("() => { window.open('', '', 'popup, noopener') }")
    return opened.value


class Window:
    def __init__(self, context, editor, *, folder=None, workspace=None, file=None):
        self.page = page = _page_in_its_own_window(context)
        page.set_default_timeout(DEADLINE * 1000)
        self.lenses = page.locator(".codelens-decoration a:visible")
        self.dialog = page.locator(".monaco-dialog-box")
        self.toasts = page.locator(".notification-toast")
        self.messages = self.toasts.locator(".notification-list-item-message")
        self.picker = page.locator(".quick-input-widget")
        self.rows = self.picker.locator(".quick-input-list .monaco-list-row:visible")  # old ones linger
        self.status = page.locator(".statusbar-item[id$='pmb.told']")
        self.tree = page.locator(".sidebar .tree-explorer-viewlet-tree-view .monaco-list-row")
        self.text = page.locator(".editor-group-container.active .view-lines")
        self._trust = page.get_by_role("button", name="Trust", exact=True)
        self.told = page.frame_locator("iframe.webview").frame_locator("#active-frame")

        query = {"folder": folder} if folder else {"workspace": workspace} if workspace else {"ew": "true"}
        if file:
            query["payload"] = json.dumps(
                [["openFile", f"vscode-remote://{urlsplit(editor.url).netloc}{file}"]]
            )
        page.goto(f"{editor.url}?{urlencode(query)}", wait_until="commit")
        page.locator(".monaco-workbench .statusbar").wait_for(timeout=START_SECONDS * 1000)

    def ready(self):
        expect(self.status.locator(".codicon-lightbulb")).to_be_visible(timeout=START_SECONDS * 1000)
        return self

    def open_trust(self):
        """The page on which a restricted window is trusted."""
        self.page.locator(".statusbar-item").get_by_text("Restricted Mode").click(
            timeout=START_SECONDS * 1000
        )
        expect(self._trust).to_be_visible()
        return self

    def trust(self):
        self._trust.click()
        self.page.get_by_role("button", name="Close Modal Editor").click()
        return self

    def reset(self):
        """See probe.js."""
        button = self.page.locator(".statusbar-item[id$='probe.reset']")
        resets = int(button.inner_text())
        self.page.keyboard.press("Escape")  # a failed test may have left a dialog open
        button.click()
        expect(button).to_have_text(str(resets + 1))

    def command(self, title):
        self.page.keyboard.press("F1")
        self.picker.locator("input").fill(f">{title}")
        self.rows.filter(has=self.page.get_by_text(title, exact=True)).first.click()

    def choose(self, label):
        """A lesson's menu has more rows than VS Code draws, so typing brings up the later ones."""
        row, menu = self.rows.filter(has_text=label).first, self.rows.filter(has_text="Mark followed")
        expect(row.or_(menu).first).to_be_visible()
        if menu.count() and not row.count():
            self.picker.locator("input").fill(label)
        row.click()

    def every_row(self):
        """Also those that the list has no room to draw."""
        labels, focused = [], self.rows.and_(self.page.locator(".focused"))
        while (label := focused.inner_text().strip()) not in labels:
            labels.append(label)
            self.page.keyboard.press("ArrowDown")
            expect(focused).not_to_have_text(label, use_inner_text=True)
        return labels

    def answer(self, title, text):
        expect(self.picker.locator(".quick-input-title")).to_contain_text(title)
        self.picker.locator("input").fill(text)
        self.page.keyboard.press("Enter")

    def press(self, button, on=""):
        self.toasts.filter(has_text=on).get_by_role("button", name=button, exact=True).click()

    def says_once(self, pattern):
        expect(self.messages).to_have_text([re.compile(pattern)], timeout=START_SECONDS * 1000)

    def clear_messages(self):
        self.page.keyboard.press("Control+Alt+Shift+F9")  # bound by the probe
        expect(self.toasts).to_have_count(0)

    @contextmanager
    def under_the_bell(self):
        """Every notification, also those that have faded from the screen."""
        bell = self.page.locator("[id='status.notifications']")
        center = self.page.locator(".notifications-center")
        bell.click()
        expect(center).to_be_visible()
        yield center.locator(".notification-list-item")
        bell.click()

    def every_message(self):
        with self.under_the_bell() as notifications:
            return notifications.locator(".notification-list-item-message").all_inner_texts()

    def word(self, word):
        return self.text.get_by_text(word, exact=True).first

    def hover(self, word):
        self.word(word).click()
        self.page.keyboard.press("Control+k")
        self.page.keyboard.press("Control+i")
        return self.page.locator(".monaco-resizable-hover .monaco-hover:visible")

    def line_below(self, lens):
        def find():
            """What VS Code is redrawing has no box."""
            top = lens.bounding_box()
            boxes = [(line.bounding_box(), line) for line in self.text.locator(".view-line").all()]
            if top and all(box for box, _ in boxes):
                below = {box["y"]: line for box, line in boxes if box["y"] > top["y"]}
                return below[min(below)]
            return None

        return eventually(find)

    def show_side_view(self):
        self.page.locator(".activitybar").get_by_label("PMB", exact=True).first.click()

    def act_on(self, row, button):
        row.hover()
        row.get_by_label(re.compile(f"^{button}")).last.click()

    def act_in_tree(self, row, button, outcome):
        """While VS Code redraws a tree, it hands a command no row, and the command asks for a lesson."""
        question = self.picker.locator("input[placeholder='Choose a lesson']:visible")

        def is_taken():
            self.act_on(row, button)
            expect(outcome.or_(question).first).to_be_visible()
            if not question.count():
                return True
            self.page.keyboard.press("Escape")
            expect(question).to_have_count(0)
            return False

        eventually(is_taken)

    def open_terminal(self):
        self.page.keyboard.press("Control+Shift+Backquote")
        expect(self.page.locator(".terminal-command-decoration").first).to_be_attached()  # shell integration

    def type_line(self, line):
        self.page.keyboard.type(line)
        self.page.keyboard.press("Enter")

    def run_task(self, label):
        self.command("Tasks: Run Task")
        self.choose(label)
