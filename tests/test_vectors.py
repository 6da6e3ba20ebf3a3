import http.server
import json
import shutil
import threading

import lancedb
import numpy as np
import pytest

from pmb_lsp.vectors.table import VectorTable
from tests.support.machine import eventually

LESSONS = [
    "Never use float for money",
    "Store every timestamp in UTC",
    "Do not log customer email addresses",
    "Close file handles with a context manager",
]


def best(project, query):
    return project.ask("recall", query)["results"][0]


def saved_vectors(project):
    [table] = (project.store / "vectors").glob("*.lance")
    return lancedb.connect(table.parent).open_table(table.stem).to_arrow().num_rows


@pytest.fixture
def stocked(semantic_project):
    semantic_project.agent().call(
        "record_batch", items=[{"type": "lesson", "content": text} for text in LESSONS]
    )
    assert semantic_project.ask("warmup")["semantic"]
    return semantic_project


@pytest.fixture
def hub():
    """A model hub on loopback that has no models, and counts its visitors."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.visits += 1
            self.send_error(404)

        do_HEAD = do_GET  # noqa: N815

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.visits, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_russian_query_finds_an_english_lesson(stocked):
    found = best(stocked, "не записывай адреса электронной почты клиентов в журнал")

    assert (found["content"], found["signals"]["vector"]) == (LESSONS[2], 1)
    assert "notice" not in stocked.ask("recall", "x")


def test_prepare_goes_by_meaning_and_stays_silent_off_topic(stocked):
    agent = stocked.agent()

    def given(message):
        return [lesson["content"] for lesson in agent.call("prepare", message=message)["lessons"]]

    assert given("which time zone should saved dates have?") == [LESSONS[1]]
    assert [given(message) for message in ("thanks", "center the login button", "bump the version")] == [
        []
    ] * 3


def test_vectors_follow_edits_and_forgetting(stocked):
    lesson = best(stocked, "деньги")["ulid"]

    stocked.ask("edit", lesson, "--text", "Feed the cat every morning")
    stocked.ask("forget", best(stocked, "UTC")["ulid"])
    stocked.ask("warmup")

    assert best(stocked, "кошка")["ulid"] == lesson
    assert saved_vectors(stocked) == 3


def test_saved_vectors_are_loaded_and_reindex_computes_them_again(stocked):
    [folder] = (stocked.store / "vectors").glob("*.lance")
    stocked.ask("stop")
    table = lancedb.connect(folder.parent).open_table(folder.stem)
    table.update(values={"vector": [0.0] * 384})

    stocked.ask("warmup")
    assert stocked.ask("recall", "деньги и числа с плавающей запятой")["confidence"] == 0
    stocked.ask("reindex")

    assert best(stocked, "деньги и числа с плавающей запятой")["content"] == LESSONS[0]
    assert saved_vectors(stocked) == 4


@pytest.mark.parametrize("fault", ["deleted", "damaged"])
def test_a_lost_index_is_rebuilt_from_the_store(stocked, fault):
    folder = stocked.store / "vectors"
    stocked.ask("stop")
    if fault == "deleted":
        shutil.rmtree(folder)
    for file in folder.rglob("*.manifest"):
        file.write_bytes(b"damaged")

    stocked.ask("warmup")

    assert saved_vectors(stocked) == 4


def test_search_outlives_its_index_and_the_next_engine_rebuilds_it(stocked):
    shutil.rmtree(stocked.store / "vectors")

    lesson = stocked.remember("Feed the cat every morning")

    assert best(stocked, "кошка")["ulid"] == lesson
    stocked.ask("stop")
    stocked.ask("warmup")
    assert saved_vectors(stocked) == 5


def test_a_cached_model_never_calls_the_hub(semantic_project, machine, hub):
    machine.env["HF_ENDPOINT"] = hub.url
    semantic_project.remember(LESSONS[0])

    assert semantic_project.ask("warmup")["semantic"]
    assert hub.visits == 0


def test_without_the_model_words_work_and_say_so_until_warmup_gets_it(semantic_project, machine, hub):
    project, cached_weights = semantic_project, {"HF_HOME": machine.env["HF_HOME"]}
    machine.env |= {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(machine.folder / "hub"),
        "PMB_LSP_CACHE": str(machine.folder / "cache"),
    }
    lesson = project.remember(LESSONS[0])
    eventually(lambda: project.ask("status")["model"] == "failed")

    recalled = project.ask("recall", "money")

    assert (recalled["results"][0]["ulid"], recalled["semantic"]) == (lesson, False)
    assert "could not get the model" in recalled["notice"]
    assert "words only" in project.refusal("warmup")
    assert project.ask("doctor")["checks"][-1]["level"] == "warning"
    assert project.ask("warmup", env=cached_weights | {"HF_HUB_OFFLINE": "1"})["semantic"]


def test_the_editor_retries_a_download_that_the_engine_could_not_make(semantic_project, machine, hub):
    project, cached_weights = semantic_project, machine.env["HF_HOME"]
    machine.env |= {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(machine.folder / "hub"),
        "PMB_LSP_CACHE": str(machine.folder / "cache"),
    }
    project.remember(LESSONS[0])
    eventually(lambda: project.ask("status")["model"] == "failed")
    machine.env |= {"HF_HOME": cached_weights, "HF_HUB_OFFLINE": "1"}

    editor = project.editor()

    assert editor.expect("$/progress")["value"]["kind"] == "begin"
    eventually(lambda: project.ask("status")["semantic"])


def test_a_model_that_the_default_back_end_cannot_run_is_refused_with_the_way_out(semantic_project, machine):
    folder = machine.folder / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    files = {
        "config.json": {"model_type": "mpnet"},
        "1_Pooling/config.json": {},
        "sentence_bert_config.json": {},
        "modules.json": [],
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    semantic_project.ask("config", "set", "model.name", str(folder))

    message = semantic_project.refusal("warmup", env={"PMB_LSP_CACHE": str(machine.folder / "cache")})

    assert "model.backend torch" in message


def test_single_writes_do_not_pile_up_files_and_another_models_vectors_are_dropped(tmp_path):
    table = VectorTable(tmp_path / "vectors", "first", 8)
    table.load()

    for number in range(100):
        table.save({f"key{number}": np.full(8, number, np.float32)})

    assert len(list((tmp_path / "vectors").rglob("*"))) < 70
    assert VectorTable(tmp_path / "vectors", "first", 8).load()["key42"][0] == 42
    assert VectorTable(tmp_path / "vectors", "second", 4).load() == {}
    assert not (tmp_path / "vectors" / "first.lance").exists()
