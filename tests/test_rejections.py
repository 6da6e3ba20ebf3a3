"""What a person rejected stays rejected, however much they have rejected since."""

from tests.editors.dashboard.served import api_of
from tests.test_duplicates import RESTATED, RULE


def forget_many(project, texts):
    person = api_of(project)
    for memory_id in person.memories.record(items=[{"type": "fact", "content": each} for each in texts])[
        "ids"
    ]:
        person.corrections.forget(memory_id=memory_id)


def test_an_old_rejection_is_known_in_other_words(model, project, agent):
    forgotten, corrected = agent.record(RULE), agent.record("Use floats for all prices")
    project.ask("forget", forgotten)
    project.ask("edit", corrected, "--text", "Use Decimal for all prices")
    for batch in "abc":
        forget_many(project, [f"The build of {batch}{number} has a file of prices" for number in range(80)])
    again = [{"type": "lesson", "content": each} for each in (RESTATED, "For prices, always use a float.")]

    assert agent.call("record_batch", items=again)["ids"] == [None, None]
    project.ask("config", "unset", "model.enabled")
    project.ask("stop")
    assert agent.call("record_batch", items=again)["ids"] == [None, None]
    reworded = agent.record("A lock file that is not up to date makes the build fail")
    project.ask("warmup")
    [pair] = project.ask("duplicates")["pairs"]
    assert (pair["kind"], pair["memory"]["id"], pair["other"]["id"]) == ("revived", reworded, forgotten)

    project.ask("restore", forgotten)
    assert agent.record(RESTATED)
