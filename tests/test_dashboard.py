"""The dashboard over HTTP. tests/editors/dashboard has what needs a browser."""

import json
import re
import shlex
import socket
import sys
import time
from html.parser import HTMLParser

import psutil
import pytest

from pmb_lsp.dashboard.entity_map import lay_out
from pmb_lsp.dashboard.pages import PAGE_SIZE
from pmb_lsp.domain.times import DAY
from pmb_lsp.engine.views.neighbourhood import MAX_ENTITIES
from tests.editors.dashboard.scene import converse
from tests.editors.dashboard.served import PAGES, Served, api_of
from tests.support.hooked import Hooked
from tests.support.machine import eventually

MONEY = "ledgerly/money.py::to_cents"
MARKUP = "</textarea><blink onfocus='x'>\"`<blink>` {{ 7 * 7 }} &amp; to_cents 金額 \u202e"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def memories(self):
        return [each["id"].removeprefix("m-") for tag, each in self.tags if tag == "article"]


@pytest.mark.processes
def test_only_this_machines_browser_gets_in_and_only_with_the_token(project, tmp_path):
    opened = tmp_path / "opened"
    (browser := tmp_path / "browser.py").write_text(
        f"import sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])"
    )
    served = Served(
        project, "--workspace", ".", env={"BROWSER": f"{shlex.join([sys.executable, str(browser)])} %s"}
    )
    lesson, own = project.remember("Keep cents whole"), served.address.netloc
    forget = json.dumps({"command": "pmb.forget", "argument": {"id": lesson}})

    for path in ("/", "/lessons", "/static/main.js", "/changes", "/%C3%A9/", served.address.path[:-2] + "/"):
        assert served.request(path).status == 401
    assert served.request("/act", forget).status == 401
    for host in ("dashboard.example", f"{own}.example", ""):
        assert served.request("", Host=host).status == 403
    for origin in ("http://dashboard.example", "http://127.0.0.1:1", "null"):
        assert served.request("act", forget, Origin=origin).status == 403
    assert served.request("static/../server.py").status == 404
    assert project.contents() == ["Keep cents whole"]

    assert served.request("", Host="localhost:9000").status == 200  # through a tunnel
    policy = served.request("").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert {each.laddr.ip for each in psutil.Process(served.process.pid).net_connections()} == {"127.0.0.1"}

    # What the browser was started with works once, and is not the token.
    ticket = eventually(lambda: opened.exists() and opened.read_text()).removeprefix(f"http://{own}")
    assert ticket not in served.url
    assert served.request(ticket).headers["Location"] == served.address.path
    assert served.request(ticket).status == 401

    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = project.refusal("dashboard", "--no-open", "--port", str(taken.getsockname()[1]))
    assert "another program has it" in refusal
    assert served.close() == 0

    # An agent cannot borrow the person's last word by starting a dashboard.
    agents = Served(project, env={"CLAUDECODE": "1"})
    agents.act("pmb.forget", {"id": lesson}, status=403)
    assert "agent:claude-code" in agents.page("")


def test_every_page_explains_being_empty_and_keeps_text_as_text(project):
    served, agent = Served(project), project.agent()
    for name in ("", "lessons", "review", "map", "timeline", "duplicates", "recall?q=cents", "told", "why"):
        assert 'class="empty"' in served.page(name), name
    assert served.request("nowhere").status == served.request("memory?id=NONE").status == 404
    assert {
        served.request(f"timeline?{q}").status for q in ("page=0", "page=x", "page=%C2%B2", "shelf=x")
    } == {400}

    project.write("a<blink>.py", "x = 1\n")
    lesson = agent.record(MARKUP, anchor="a<blink>.py")
    agent.call("prepare", message=MARKUP)
    served.act("pmb.edit", {"id": lesson, "text": f"{MARKUP} again", "why": MARKUP, "when": [MARKUP]})
    served.act("pmb.trial", {"id": lesson, "on": True})
    served.act("config", {"scope": "project", "key": "checks.test", "text": MARKUP})
    kinds = [{"type": kind, "content": f"{kind} {MARKUP}"} for kind in ("fact", "activity", "failure")]
    kinds += [{"type": "goal", "title": f"goal {MARKUP}"}, {"type": "fact", "content": "long " * 12_000}]
    kinds += [{"type": "keyed_fact", "subject": "<blink>", "attribute": "b", "value": "<blink>"}]
    kinds += [{"type": "fact", "content": "Long ago", "timestamp": "1000-01-01"}]
    recorded = agent.call("record_batch", items=kinds)
    assert recorded["errors"] == []

    asked = ("recall?q=%22><blink>to_cents", "map?focus=%22><blink>", "map?focus=to_cents")
    asked += (f"why?id={lesson}", "why?q=%22><blink>to_cents")
    for name in (*PAGES, *asked, *(f"memory?id={each}" for each in (lesson, *recorded["ids"]))):
        for tag, attributes in Page(served.page(name)).tags:
            assert tag not in ("blink", "style"), name
            assert not any(key == "style" or key.startswith("on") for key in attributes), name
            assert not re.match(r"\w+:|//", attributes.get("src") or attributes.get("href") or ""), name
    assert f"{MARKUP} again" in Page(served.page("lessons")).text
    assert Page(served.page("recall?q=to_cents&kind=lesson")).memories == [lesson]
    assert "mcp.record_batch" in served.page("performance")


@pytest.mark.engine_process
def test_pages_are_slices_of_the_same_lists_as_everywhere_else(project):
    served, person, agent = Served(project), api_of(project), api_of(project, "agent:claude-code")
    project.write("old.py", "def gone():\n    return 1\n")
    stale = project.remember("Keep this short", "old.py::gone")
    dead = project.remember("Skip invoice rounding")
    for passed in (True, False):
        converse(project, agent, "skip the invoice rounding", passed=passed)
        person.evidence.mark_lesson(memory_id=dead, followed=False)
    items = [{"type": "lesson", "content": f"Call step_{n} before shared_setup"} for n in range(60)]
    new = agent.memories.record(items=items)["ids"]
    served.page("review")  # what follows must reach shelves that are already filled
    (project.root / "old.py").unlink()
    person.corrections.forget(memory_id=new[0])
    person.corrections.confirm(memory_id=new[1])
    person.corrections.delete(memory_id=new[2])
    person.corrections.move(memory_id=new[3], scope="user")

    def walk(name):
        pages = [Page(served.page(f"{name}page={number}")).memories for number in (1, 2, 3, 4)]
        assert (len(pages[0]), pages[-1]) == (PAGE_SIZE, [])
        return [each for page in pages for each in page]

    review, live = ([each["id"] for each in project.ask(command)] for command in ("review", "list"))
    assert review[:2] == [dead, stale]
    eventually(lambda: stale in served.page("review"))
    assert walk("review?") == review
    assert walk("timeline?") == live
    assert walk("lessons?") == [dead, *(each for each in live if each != dead)]
    assert Page(served.page("timeline?shelf=forgotten")).memories == new[:1]
    assert person.insight.lessons(offset=0, limit=1)["lessons"][0]["impact"] == project.impact_of(dead)
    assert "Passed 50% of 2; 95% interval 9% to 91%" in served.page("lessons")
    assert sum(sum(day["counts"].values()) for day in person.insight.summary()["days"]) == len(live)

    around = person.insight.neighbourhood(focus="Shared_Setup")
    assert around["focus"] == {"name": "shared_setup", "kind": "symbol", "memories": 58}
    assert len(around["entities"]) == MAX_ENTITIES
    nodes = lay_out(around).nodes
    assert all(abs(a.x - b.x) > 50 or abs(a.y - b.y) > 30 for a in nodes for b in nodes if a is not b)

    project.kill_engine()
    assert walk("timeline?") == live


def test_actions_can_be_undone_and_a_refused_one_changes_nothing(project):
    served, person = Served(project), api_of(project)
    lesson = project.agent().record("Round half up", anchor=MONEY)

    def state():
        shown = person.browsing.show(memory_id=lesson)
        return shown["content"], shown["state"]

    [entry], before = person.browsing.review(), state()
    for action in entry["actions"]:
        typed = {action["asks"]: "Round half to even"} if "asks" in action else {}
        done = served.act(action["command"], action["argument"] | typed)
        assert person.browsing.review() == []
        served.act(**done["undo"])
        assert state() == before

    edited = served.act("pmb.edit", {"id": lesson, "text": "Round down"})
    assert served.act("pmb.edit", {"id": lesson, "text": "Round down"})["undo"] is None
    person.corrections.edit(memory_id=lesson, text="Round up", anchor=None, rule=None, why=None)
    assert "Round up" in served.act(**edited["undo"], status=400)["message"]
    assert "empty" in served.act("pmb.edit", {"id": lesson, "text": " "}, status=400)["message"]
    served.act("pmb.edit", {"id": lesson, "text": 5}, status=400)
    for command in ("admin.reindex", "pmb.status"):
        served.act(command, {}, status=400)
    assert {served.request("act", body).status for body in ("", "[]", "{}", b"\xff")} == {400}
    assert state()[0] == "Round up"

    shared = served.act("pmb.share", {"id": lesson, "shared": True})
    assert project.git("status", "--short")
    assert "Stop sharing" in served.page(f"memory?id={lesson}")
    served.act(**shared["undo"])
    assert not project.git("status", "--short")

    setting = {"scope": "project", "key": "prepare.max_lessons"}
    assert "from 0 to 20" in served.act("config", setting | {"text": "many"}, status=400)["message"]
    saved = served.act("config", setting | {"text": " 5 "})
    served.act("config", {"scope": "user", "key": "checks.test", "text": "./verify\r\n\r\n[x] y\r\n"})
    config = project.ask("config")
    assert (config["prepare.max_lessons"], config["checks.test"]) == (5, ["./verify", "[x] y"])
    served.act(**saved["undo"])
    assert project.ask("config")["prepare.max_lessons"] == 3
    (broken := project.store / "config.toml").write_text("[prepare\n")
    assert str(broken) in served.page("settings")
    served.act("config", setting | {"text": "4"})
    assert project.ask("config")["prepare.max_lessons"] == 4


def test_a_rule_keeps_its_language_when_its_pattern_is_edited(project):
    lesson = project.ask("remember", "No floats", "--rule", "float($X)", "--language", "python")["id"]

    Served(project).act("pmb.edit", {"id": lesson, "rule": "round($X)"})

    assert project.ask("show", lesson)["details"]["rule"] == {"pattern": "round($X)", "language": "python"}


def test_a_memorys_page_leads_to_where_it_came_from(project, agent):
    lesson, served = agent.record("Round down"), Served(project)

    [link] = re.findall(r'href="([^"#]*)#origin"', served.page(f"memory?id={lesson}"))

    assert "Where it came from" in served.page(link)


def test_a_lessons_page_tells_its_own_triggers_from_the_inferred_ones(project):
    served, triggers = Served(project), {"when": ["a release"], "always": True}
    served.act("pmb.remember", {"text": "Refused", "commands": ["a && b"]}, status=400)
    served.act("pmb.remember", {"text": "Run `cargo fmt` first", **triggers})
    [lesson] = project.ask("list")

    page = " ".join(Page(served.page(f"memory?id={lesson['id']}")).text.split())

    assert "Commands inferred from its text: cargo fmt When: a release" in page
    assert 'id="f-inject.standing_tokens"' in served.page("settings")


def test_the_told_page_names_subagents_and_leads_to_why_any_lesson_was_told_or_not(project):
    served, hooked = Served(project), Hooked(project)
    project.ask("remember", "Be brief", "--always")
    hooked.start()
    hooked.whole_turn("Hello", passed=None)
    lesson = project.ask("remember", "Sign the tag", "--at", "pytest.ini", "--command", "git tag")["id"]
    hooked.prompt("Go on")
    hooked.ran("git tag v1")
    hooked.event("SubagentStart", agent_id="helper", agent_type="Explore")

    told = Page(served.page("told"))
    assert re.search(r"a subagent of claude-code\s*standing lessons.*for a command", told.text, re.DOTALL)
    assert ("a", {"class": "button", "href": "why"}) in told.tags
    assert lesson in Page(served.page("why")).memories
    assert Page(served.page("why?q=sign")).memories == [lesson]
    why = served.page(f"why?id={lesson}")
    assert re.findall(r">(told|not told)<", why) == ["told", "not told"]
    assert "It had not been recorded yet" in why


def test_a_setting_archives_nothing_until_its_count_is_agreed_to(project, agent):
    agent.record("Tidied the importer", "activity", timestamp=time.time() - 3 * DAY)
    served = Served(project)

    def save(scope, text, **more):
        return served.act("config", {"scope": scope, "key": "activity.archive_days", "text": text, **more})

    assert save("project", "30")["undo"]
    assert "0 journal entries here, and the old ones of your other projects" in save("user", "1")["message"]
    save("user", "1", agreed=True)
    for text in ("2", None):  # without the project's own value, the user's takes effect
        assert "archives 1 journal entry," in save("project", text)["message"]
    assert project.ask("config")["activity.archive_days"] == 30

    assert "undo" not in save("project", None, agreed=True)
    eventually(lambda: project.contents() == [])
