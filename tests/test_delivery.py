"""Lessons reach an agent before the step that they govern, within a budget, and a person can ask why."""

import pytest

from tests.story.play import FILE
from tests.support.hooked import surface_id

LINT = "CI rejects unformatted code"
NAMES = "amber birch cedar delta ember fjord grove heron inlet jetty knoll larch marsh nectar"
WORDS = NAMES.split()


def setting(project, key, value):
    project.ask("config", "set", key, str(value))
    project.ask("status")


@pytest.fixture
def on_call(project):
    """There are no standing lessons."""
    setting(project, "inject.standing_tokens", 0)
    return project


def unlike(word, length=12):
    """Texts that no duplicate check takes for one another."""
    return f"Mind {word}: " + " ".join(f"{word}{number}" for number in range(length))


def told_of(injected):
    return [word for word in WORDS if f"Mind {word}:" in injected]


def subagents(claude, name, event="PostToolUse", **fields):
    return claude.event(event, agent_id=name, tool_use_id=f"{name}-{len(claude.sent)}", **fields)


def why(project, lesson):
    [newest, *_] = project.ask("told", lesson)["turns"]
    return newest["told"], newest["why"]


def test_standing_lessons_come_at_a_start_after_compaction_and_to_each_subagent(project, agent):
    project.remember("Answer in British English")
    project.remember("Round half to even", FILE)
    agent.record(LINT, anchor="*.py", always=True)
    claude = project.hooked()

    started = claude.start()

    assert ("British" in started, LINT in started, "half to even" in started) == (True, True, False)
    assert claude.prompt("hello there") == claude.start("resume") == ""
    for name in ("one", "two"):
        assert "British" in subagents(claude, name, "SubagentStart")
    assert "British" in claude.start("compact")


def test_a_conversation_whose_start_was_missed_gets_them_with_its_first_reply(project):
    project.remember("Answer in British English")
    claude = project.hooked()

    assert "British" in claude.ran("ls")
    assert claude.ran("ls") == ""


def test_a_persons_own_lessons_come_before_any_agents_always_or_pin(project, agent):
    agent.record(unlike("amber"), always=True, pin=True)
    agent.record(unlike("birch"))
    project.ask("pin", agent.record(unlike("cedar")))
    own = [project.remember(unlike(word)) for word in ("delta", "ember", "fjord")]
    setting(project, "inject.standing_tokens", 165)
    claude = project.hooked()

    started = claude.start()
    claude.prompt("hello there")

    assert told_of(started) == ["cedar", "delta", "ember"]
    assert "3 more lessons did not fit. Ask with `find_lessons`." in started
    assert len(started.encode()) <= 165 * 4
    crowded = [each for each in project.ask("review") if "inject.standing_tokens" in each["reasons"][0]]
    assert sorted(told_of(each["content"])[0] for each in crowded) == ["amber", "fjord"]
    assert "did not fit among the standing lessons" in why(project, own[2])[1]


@pytest.mark.parametrize("command", [["edit", "ID", "--always"], ["remember", LINT], ["confirm", "ID"]])
def test_an_agents_lesson_that_a_person_stands_behind_comes_before_its_other_ones(project, agent, command):
    for word in WORDS[:3]:
        agent.record(unlike(word), always=True)
    lesson = agent.record(LINT)
    project.ask(*(lesson if each == "ID" else each for each in command))
    setting(project, "inject.standing_tokens", 115)

    assert LINT in project.hooked().start()


def test_a_lesson_that_can_never_fit_keeps_no_other_out_and_says_so(project, agent):
    long = project.ask("remember", unlike("amber", 100), "--at", FILE, "--always")["id"]
    agent.record(LINT, always=True)
    for key in ("inject.standing_tokens", "inject.max_tokens"):
        setting(project, key, 150)
    claude = project.hooked()

    assert LINT in claude.prompt("hello there")
    assert claude.read(FILE) == ""
    assert "longer than `inject.max_tokens`" in why(project, long)[1]


def test_what_a_person_adds_or_rewords_reaches_a_running_conversation(project, agent):
    lesson = project.remember("Round half to even", FILE)
    claude = project.hooked()
    claude.prompt("hello there")
    claude.read(FILE)
    project.remember("Answer in French")
    agent.record(LINT)
    project.ask("edit", lesson, "--text", "Round half up")
    assert why(project, lesson)[1].endswith("It has been reworded since.")

    told = claude.prompt("and now?")

    assert ("French" in told, "replaces its earlier words" in told, LINT in told) == (True, True, False)
    assert claude.prompt("and then?") == ""


def test_then_come_those_that_were_ignored_and_those_that_are_often_called_for(on_call, agent):
    agent.record(unlike("amber"), commands=["frob"])
    agent.record(unlike("birch"), commands=["twiddle"])
    ignored = agent.record(unlike("cedar"), anchor="*.py")
    for _ in range(3):
        on_call.hooked().ran("twiddle")
    on_call.editor().command("pmb.markIgnored", id=ignored)
    setting(on_call, "inject.standing_tokens", 145)

    assert told_of(on_call.hooked().start()) == ["birch", "cedar"]


def test_no_sample_is_given_of_far_more_agents_lessons_than_fit(project, agent):
    for word in WORDS:
        agent.record(unlike(word, 30))
    agent.record(LINT, commands=["git commit"])
    setting(project, "inject.standing_tokens", 250)

    started = project.hooked().start()

    assert (LINT in started, told_of(started), "14 more lessons" in started) == (True, [], True)


@pytest.mark.parametrize("key", ["inject.standing_tokens", "inject.max_tokens"])
def test_either_budget_at_zero_gives_no_standing_lessons(project, key):
    project.ask("remember", LINT, "--always")
    setting(project, key, 0)

    assert project.hooked().start() == ""
    assert "standing_lessons" not in project.agent().call("prepare", message="hello there")


def test_an_agent_without_hooks_gets_standing_lessons_from_its_first_prepare(project, agent):
    project.remember("Answer in British English")
    project.remember("Mind invoice rounding")

    first, second = (agent.call("prepare", message="fix invoice rounding") for _ in range(2))

    assert [each["content"] for each in first["lessons"]] == ["Mind invoice rounding"]
    assert ("British" in first["standing_lessons"], "invoice" in first["standing_lessons"]) == (True, False)
    assert "standing_lessons" not in second


def test_a_commands_lesson_comes_as_soon_as_the_command_can_be_foreseen(on_call, agent):
    agent.record(LINT, commands=["git commit"])
    first, second, third, fourth = (on_call.hooked() for _ in range(4))

    assert first.prompt("hello there") == first.read(FILE) == first.ran("echo 'git commit'") == ""
    assert LINT in first.edit(FILE, "float(amount)", "amount")
    assert LINT in second.prompt("please commit this")
    assert LINT in third.ran("git add .")
    assert LINT in fourth.ran("cd tests && git -C .. commit -m x", exit_code=1)
    assert fourth.ran("git commit") == ""


def test_triggers_that_were_inferred_bring_a_lesson_and_say_so(on_call, agent):
    by_command = agent.record("Never force-push")
    by_kind = agent.record("Each test gets its own database")
    by_code = agent.record("Results of `Frob.twiddle()` leak")
    on_call.write("uses.py", "Frob.twiddle(1)\n")
    claude = on_call.hooked()
    claude.prompt("hello there")

    assert "force-push" in claude.ran("git push")
    assert "own database" in claude.read("tests/test_money.py")
    assert "leak" in claude.read("uses.py")
    assert all("its text suggests" in why(on_call, each)[1] for each in (by_command, by_kind))
    assert "`Frob.twiddle`" in why(on_call, by_code)[1]


@pytest.mark.parametrize("line", [f"cat {FILE}", "(cd ledgerly && sed -n '1,5p' money.py) | head"])
def test_a_file_that_is_read_through_the_shell_brings_its_lessons(project, line):
    project.remember("Round half to even", f"{FILE}::to_cents")

    assert project.hooked().ran(f"echo {FILE} {'x' * 5000}; cat {'y' * 5000}") == ""
    assert "half to even" in project.hooked().ran(line)


def test_a_globs_lessons_come_at_the_first_touch_of_its_folder(project):
    project.write("migrations/0.sql", "")
    project.write("migrations/README.md", "")
    project.remember("Shipped ones are frozen", "migrations/*.sql")

    assert project.hooked().read(FILE) == ""
    assert "frozen" in project.hooked().read("migrations/README.md")
    assert project.hooked().ran("ls") == ""
    for line in ("ls -l migrations", "grep x migrations/*.sql", "(cd migrations; ls)", "git diff migrations"):
        assert "frozen" in project.hooked().ran(line)


def test_a_broad_anchor_brings_all_of_a_persons_lessons_and_the_closest_of_an_agents(project, agent):
    for word in WORDS[:5]:
        project.remember(unlike(word, 3), "*.py")
    theirs = [agent.record(unlike(word, 3), anchor="*.py") for word in WORDS[5:]]
    agent.record("`to_cents` is exact", anchor="*.py")
    setting(project, "prepare.max_lessons", 0)
    claude = project.hooked()
    claude.prompt("look at fjord and grove")

    read = claude.read(FILE)

    assert (told_of(read)[:7], len(told_of(read))) == (WORDS[:7], 5 + 6)
    assert "is exact" in read
    assert claude.read("tests/test_money.py") == ""
    held = next(each for each, word in zip(theirs, WORDS[5:], strict=True) if word not in told_of(read))
    assert "others were closer" in why(project, held)[1]


def test_what_does_not_fit_comes_with_the_next_replies_and_a_persons_first(project, agent):
    for word in WORDS[:5]:
        agent.record(unlike(word), anchor=FILE, pin=True)
    project.remember(unlike(WORDS[5]), "*.py")
    setting(project, "inject.standing_tokens", 0)
    setting(project, "inject.max_tokens", 150)
    claude = project.hooked()

    replies = [claude.read(FILE), claude.ran("ls"), claude.ran("ls"), claude.ran("ls")]

    assert sorted(word for each in replies for word in told_of(each)) == WORDS[:6]
    assert (WORDS[5] in told_of(replies[0]), "more lessons will follow" in replies[0]) == (True, True)
    assert max(len(each.encode()) for each in replies) <= 150 * 4


def test_a_subagent_and_its_parent_each_hear_a_files_lesson_once(project):
    lesson = project.remember("Round half to even", FILE)
    claude, read = project.hooked(), {"tool_name": "Read", "tool_input": {"file_path": FILE}}
    claude.prompt("hello there")

    assert "half to even" in subagents(claude, "one", **read)
    assert subagents(claude, "one", **read) == ""
    assert "to a subagent" in why(project, lesson)[1]
    assert "half to even" in claude.read(FILE)
    assert "half to even" in subagents(claude, "two", **read)


def test_a_lesson_that_was_ignored_after_it_was_told_is_told_again_once(project, agent):
    project.remember("Answer in British English")
    claude = project.hooked()
    told = claude.whole_turn("hello there", passed=None)
    agent.call("mark_lesson_followed", surface_id=surface_id(told), followed=False)

    again = claude.whole_turn("and now?", passed=None)

    assert ("British" in again, "not followed earlier" in again) == (True, True)
    assert claude.prompt("and then?") == ""


def test_a_command_that_breaks_a_lesson_is_answered_at_once_and_not_again(project):
    project.remember("Never run `git stash`.")
    claude = project.hooked()
    claude.prompt("hello there")

    assert claude.ran("git stash list") == ""
    assert "your command breaks it" in claude.ran("git stash")
    assert claude.ran("git stash") == claude.stop() == claude.prompt("and now?") == ""


def test_an_agent_is_seldom_asked_to_annotate(on_call):
    lesson = on_call.remember("Mind invoice rounding")
    on_call.remember("Refunds need a ticket")

    assert f"`annotate_lesson` (ulid {lesson})" in on_call.hooked().prompt("fix invoice rounding")
    later = on_call.hooked().prompt("refunds without a ticket")
    assert ("need a ticket" in later, "annotate" in later) == (True, False)


def test_a_person_can_ask_why_of_any_lesson_and_turn(project):
    claude = project.hooked()
    claude.whole_turn("hello there", passed=None)
    lesson = project.ask("remember", "Round half to even", "--at", FILE, "--command", "frob")["id"]
    claude.whole_turn("something else", passed=None)
    claude.prompt("and now?")
    claude.read(FILE)
    claude.whole_turn("and then?", passed=None)
    project.ask("forget", lesson)
    project.hooked().whole_turn("hello there", passed=None)

    turns = project.editor().command("pmb.why", id=lesson)["turns"][::-1]

    assert [each["told"] for each in turns] == [False, False, True, True, False]
    assert turns[0]["why"] == "It had not been recorded yet."
    assert f"did not touch {FILE}, and the agent did not run `frob`" in turns[1]["why"]
    assert turns[2]["why"] == f"It was told in this turn, because the agent touched {FILE}."
    assert turns[3]["why"].startswith("It was told earlier")
    assert turns[4]["why"] == "It was forgotten at the time."
    assert turns[2]["why"] in project.printed("told", lesson, "--turn", str(turns[2]["turn"]))
    assert "unknown turn 999" in project.refusal("told", lesson, "--turn", "999")


def test_a_list_of_lessons_that_is_fed_back_is_not_stored(project, agent):
    project.remember("Answer in British English")
    project.ask("remember", "Round half to even", "--at", FILE, "--always")
    _, _, *lines, _ = project.hooked().start().splitlines()

    result = agent.call("record_batch", items=[{"type": "lesson", "content": "\n".join(lines)}])

    assert lines == [
        "- [lessons from a person]",
        "2. Answer in British English",
        f"On {FILE}:",
        "1. Round half to even",
    ]
    assert "only repeats" in result["errors"][0]["error"]
