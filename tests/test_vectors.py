import http.server
import json
import shutil
import statistics
import threading
import zlib
from pathlib import Path

import lancedb
import numpy as np
import pytest

from pmb_lsp.vectors import lance_job
from pmb_lsp.vectors.encoders import Race
from pmb_lsp.vectors.model import FORMER_DEFAULT, Model
from pmb_lsp.vectors.table import Saver, VectorTable
from tests.support.machine import MODEL_CACHE, eventually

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


def test_a_query_in_another_language_finds_an_english_lesson(stocked):
    answers = {
        "не записывай адреса электронной почты клиентов в журнал": LESSONS[2],
        "σε ποια ζώνη ώρας αποθηκεύουμε τις ημερομηνίες;": LESSONS[1],
        "पैसे की रकम किस प्रकार में रखनी चाहिए?": LESSONS[0],
        "บันทึกอีเมลของลูกค้าลงในล็อกได้ไหม": LESSONS[2],
        "açılan dosyaları nasıl kapatmalıyım?": LESSONS[3],
    }

    found = {query: best(stocked, query) for query in answers}

    assert {query: each["content"] for query, each in found.items()} == answers
    assert {each["signals"]["vector"] for each in found.values()} == {1}
    assert "notice" not in stocked.ask("recall", "x")


def test_prepare_goes_by_meaning_and_stays_silent_off_topic(stocked):
    agent = stocked.agent()

    def given(message):
        return [lesson["content"] for lesson in agent.call("prepare", message=message)["lessons"]]

    assert given("which time zone should saved dates have?") == [LESSONS[1]]
    assert given("не записывай адреса электронной почты клиентов в журнал") == [LESSONS[2]]
    agent.record("Kiitos, paljon: these two Finnish words end each support reply")
    for message in ("thanks", "kiitos paljon", "center the login button", "bump the version"):
        assert given(message) == []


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
    rows = table.to_arrow()
    table.add(rows.set_column(1, "vector", rows["vector"].take([1, 2, 3, 0])), mode="overwrite")

    stocked.ask("warmup")
    assert best(stocked, "деньги и числа с плавающей запятой")["content"] != LESSONS[0]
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


@pytest.mark.engine_process
def test_a_cached_model_never_calls_the_hub(semantic_project, machine, hub):
    machine.env["HF_ENDPOINT"] = hub.url
    semantic_project.remember(LESSONS[0])

    assert semantic_project.ask("warmup")["semantic"]
    assert hub.visits == 0


@pytest.mark.engine_process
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


@pytest.mark.engine_process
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


@pytest.fixture
def before_the_upgrade(semantic_project, machine, hub):
    """A store embedded by the former default, the only model in the cache. A small model plays its part."""
    small, project = Model("sentence-transformers/all-MiniLM-L6-v2", "onnx"), semantic_project
    small.fetch()
    models = machine.folder / "cache" / "models"
    models.mkdir(parents=True)
    (models / Model(FORMER_DEFAULT, "onnx").key).symlink_to(small.folder)
    project.ask("stop")
    machine.env |= {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(machine.folder / "hub"),
        "PMB_LSP_CACHE": str(models.parent),
    }
    project.ask("config", "set", "model.name", FORMER_DEFAULT)
    project.agent().call("record_batch", items=[{"type": "lesson", "content": text} for text in LESSONS])
    project.ask("warmup")
    return project


@pytest.mark.engine_process
def test_the_former_default_answers_until_the_new_one_arrives(before_the_upgrade, model, hub):
    project, former = before_the_upgrade, Model(FORMER_DEFAULT, "onnx")

    def tables():
        return [each.stem for each in (project.store / "vectors").glob("*.lance")]

    assert hub.visits == 0  # whoever chose it keeps it
    project.ask("config", "unset", "model.name")
    eventually(lambda: "former default" in (project.ask("status")["search_notice"] or ""))

    assert (best(project, "currency")["content"], tables()) == (LESSONS[0], [former.key])
    assert "searching with the former default" in project.refusal("warmup")

    model.folder.symlink_to(Path(MODEL_CACHE["PMB_LSP_CACHE"], "models", model.key))  # as if downloaded

    def has_changed_over():
        assert best(project, "timestamp")["content"] == LESSONS[1]
        return former.key not in tables()

    eventually(has_changed_over)
    assert (project.ask("warmup")["notice"], tables()) == (None, [model.key])
    assert best(project, "деньги")["content"] == LESSONS[0]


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


def test_single_writes_do_not_pile_up_files(tmp_path):
    folder = tmp_path / "vectors"

    for number in range(100):
        rows = np.full((2, 8), number, np.float16)
        lance_job.write(folder, "first", "append" if number else "anew", set(), [f"key{number}"] * 2, rows)

    assert len(list(folder.rglob("*"))) < 70
    assert VectorTable(folder, "first").load()["key42"].tolist() == [[42] * 8] * 2


def test_a_scrubbed_vector_and_another_models_leave_no_file(tmp_path):
    folder, vectors = tmp_path / "vectors", np.random.default_rng(0).random((30, 1, 64), np.float32)
    lance_job.write(folder, "first", "anew", set(), ["key"], np.ones((1, 4), np.float16))
    table = VectorTable(folder, "second")
    assert table.load() == {}

    def is_on_disk(vector):
        files = (file for file in folder.rglob("*") if file.is_file())
        return any(vector.astype(np.float16).tobytes() in file.read_bytes() for file in files)

    table.save({f"key{number}": vector for number, vector in enumerate(vectors)})
    table.save({"key0": None}, scrub=True)

    assert (is_on_disk(vectors[0]), is_on_disk(vectors[1])) == (False, True)
    assert not (folder / "first.lance").exists()


def test_another_models_vectors_go_before_any_is_saved(tmp_path):
    folder = tmp_path / "vectors"
    lance_job.write(folder, "first", "anew", set(), ["key"], np.ones((1, 4), np.float16))

    assert Saver(VectorTable(folder, "second")).load() == {}
    assert not folder.exists()


@pytest.mark.engine_process
def test_search_by_meaning_survives_a_lancedb_that_crashes_on_import(semantic_project, machine):
    (machine.folder / "lancedb.py").write_text("import os, signal\nos.kill(os.getpid(), signal.SIGILL)\n")
    semantic_project.ask("stop")
    machine.env["PYTHONPATH"] = str(machine.folder)
    lesson = semantic_project.remember(LESSONS[0])

    assert "LanceDB crashed" in semantic_project.ask("warmup")["notice"]
    assert "LanceDB crashed" in semantic_project.run("doctor").stdout
    assert best(semantic_project, "деньги")["signals"]["vector"] == 1
    assert semantic_project.ask("recall", "money")["results"][0]["ulid"] == lesson


def test_a_race_settles_on_the_faster_way_and_notices_when_that_changes():
    seconds, spent = {"one core": 3, "two cores": 2}, []
    race = Race(list(seconds), clock=lambda: sum(spent))

    def favourite():
        chosen = []
        for _ in range(200):
            with race.fastest(size=1) as way:
                chosen.append(way)
                spent.append(seconds[way])
        return statistics.mode(chosen[-20:])

    assert favourite() == "two cores"
    seconds["one core"] = 1
    assert favourite() == "one core"


def zero_the_middle(file, size):
    data = bytearray(file.read_bytes())
    start = (len(data) - size) // 2
    data[start : start + size] = bytes(size)
    file.write_bytes(data)


def checks_of(project, name):
    return [
        (each["level"], each["detail"]) for each in project.ask("doctor")["checks"] if each["check"] == name
    ]


@pytest.mark.parametrize("found_by", ["the next engine", "doctor"])
def test_vectors_zeroed_in_the_middle_of_their_file_are_rebuilt(stocked, found_by):
    def saved():
        [folder] = (stocked.store / "vectors").glob("*.lance")
        return {key: each.tolist() for key, each in VectorTable(folder.parent, folder.stem).load().items()}

    sound, files = saved(), list((stocked.store / "vectors").glob("*/data/*"))
    if found_by != "doctor":
        stocked.ask("stop")
    zero_the_middle(max(files, key=lambda file: file.stat().st_size), 1024)

    if found_by == "doctor":
        [(level, detail)] = checks_of(stocked, "vectors")
        assert (level, "damaged" in detail) == ("warning", True)
    stocked.ask("warmup")

    assert saved() == sound
    assert checks_of(stocked, "vectors") == [("ok", "intact")]


@pytest.mark.parametrize(("key", "vector"), [("a:1", [0.6, 60_000]), ("a\0\0", [0.6, 0.8])])
def test_one_damaged_row_condemns_the_table(tmp_path, key, vector):
    folder, rows = tmp_path / "vectors", np.array([[0.8, 0.6], vector], np.float16)
    lance_job.write(folder, "model", "anew", set(), ["b:1", key], rows)

    assert Saver(VectorTable(folder, "model")).load() == {}
    assert not folder.exists()


def test_a_damaged_model_is_named_and_prepared_again(semantic_project, machine):
    project = semantic_project
    machine.env |= {"PMB_LSP_CACHE": str(machine.folder / "cache"), "HF_HUB_OFFLINE": "1"}
    project.ask("stop")
    project.ask("warmup")
    [words] = (machine.folder / "cache").rglob("words.npy")
    sound = zlib.crc32(words.read_bytes())
    project.ask("stop")
    zero_the_middle(words, 4096)

    [(level, detail)] = checks_of(project, "model")
    assert (level, "damaged" in detail) == ("warning", True)
    project.ask("warmup")

    assert zlib.crc32(words.read_bytes()) == sound
