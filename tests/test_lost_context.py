"""From an agent's transcript to the lesson that it is told again."""

import json
from datetime import UTC, datetime

import pytest

MONEY = "ledgerly/money.py"
LESSON = "The night shift reads this file by hand, so leave its lines in order"


@pytest.fixture
def transcript(project):
    project.remember(LESSON, MONEY)
    return project.machine.folder / "transcript.jsonl"


def append(transcript, **record):
    with transcript.open("a") as file:
        print(json.dumps(record | {"timestamp": datetime.now(UTC).isoformat()}), file=file)


def test_a_prompt_that_is_sent_again_after_a_rewind_gets_its_lesson_with_the_first_tool(project, transcript):
    agent = project.hooked()

    def run_a_command():
        return agent.tool("Bash", {"command": "true"}, transcript_path=str(transcript))

    append(transcript, type="user", uuid="first", parentUuid=None)
    assert LESSON in agent.prompt(f"Tidy {MONEY}")
    assert run_a_command() == ""
    agent.stop()

    agent.prompt(f"Tidy {MONEY}, gently")
    append(transcript, type="user", uuid="second", parentUuid=None)
    assert [LESSON in run_a_command() for _ in range(2)] == [True, False]


def test_gemini_hears_a_lesson_again_after_it_compresses_by_itself(project, transcript):
    def hears():
        payload = {
            "session_id": "s",
            "hook_event_name": "AfterTool",
            "transcript_path": str(transcript),
            "tool_name": "read_file",
            "tool_input": {"file_path": MONEY},
        }
        return LESSON in project.run("hook", "gemini", input=json.dumps(payload)).stdout

    assert [hears(), hears()] == [True, False]
    append(transcript, type="user", id="summary")
    append(transcript, **{"$patch": {"removeIds": ["older"]}})
    assert [hears(), hears()] == [True, False]
