import os
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from tests.support.helpers import RESOLVING
from tests.support.in_process import FrontEndsInProcess, InProcessMachine, engine_threads
from tests.support.machine import (
    HUB_CACHE,
    MODEL_CACHE,
    MODEL_FILES,
    Machine,
    Project,
    eventually,
    profile_in,
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

collect_ignore = [] if os.name == "nt" else ["windows"]
_WITH_PROCESSES = ("processes", "editors", "agents", "install", "torch")


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_real_home(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("user")
    os.environ.update(profile_in(scratch), PMB_LSP_HOME=str(scratch / "home"), **MODEL_CACHE)


@pytest.fixture(scope="session", autouse=True)
def _same_examples_in_any_order():
    """Hypothesis would also draw the literals of whichever modules earlier tests have imported."""
    with patch.object(providers, "_get_local_constants", Constants):
        yield


@pytest.fixture
def machine(request, tmp_path):
    """Runs the product in this process, unless the test's marker says otherwise. Search is by words."""
    if request.node.get_closest_marker("in_process"):
        machine = InProcessMachine(tmp_path)
    elif request.node.get_closest_marker("engine_process"):
        machine = FrontEndsInProcess(tmp_path)
    elif any(map(request.node.get_closest_marker, _WITH_PROCESSES)):
        machine = Machine(tmp_path)
    else:
        machine = InProcessMachine(tmp_path)
    yield machine
    machine.close()
    eventually(lambda: not engine_threads(), explain=lambda: "\n".join(["left running:", *engine_threads()]))


@pytest.fixture
def project(machine):
    return machine.project()


@pytest.fixture
def agent(project):
    return project.agent()


@pytest.fixture(scope="session")
def model():
    """The real model, downloaded once into the ignored .cache folder."""
    from huggingface_hub import hf_hub_download

    from pmb_lsp.vectors.model import Model
    from pmb_lsp.workspace.settings import Settings

    model = Model.chosen_in(Settings())
    # The product keeps no weights of its own, and some tests prepare the model again.
    for name in MODEL_FILES:
        hf_hub_download(model.name, name, revision=model.revision, cache_dir=HUB_CACHE, token=False)
    model.fetch()
    return model


@pytest.fixture
def semantic_project(model, project):
    project.ask("config", "unset", "model.enabled")
    return project


@pytest.fixture(scope="session")
def worker():
    return RESOLVING


@pytest.fixture
def elsewhere(tmp_path, project):
    """A clone at another path, with a home of its own."""
    machine = InProcessMachine(tmp_path / "laptop")
    project.git("clone", "-q", ".", str(machine.folder / "clone"))
    yield Project(machine, machine.folder / "clone")
    machine.close()
