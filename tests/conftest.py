import os

import pytest
from hypothesis import settings

from tests.support.machine import MODEL_CACHE, Machine

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_real_home(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("user")
    os.environ.update(HOME=str(scratch), PMB_LSP_HOME=str(scratch / "home"), **MODEL_CACHE)


@pytest.fixture
def machine(tmp_path):
    """Search is by words here, which keeps most tests quick."""
    machine = Machine(tmp_path)
    yield machine
    machine.close()


@pytest.fixture
def project(machine):
    return machine.project()


@pytest.fixture
def agent(project):
    return project.agent()


@pytest.fixture(scope="session")
def model():
    """The real model, downloaded once into the ignored .cache folder."""
    from pmb_lsp.vectors.model import Model
    from pmb_lsp.workspace.settings import Settings

    model = Model.chosen_in(Settings())
    model.fetch()
    return model


@pytest.fixture
def semantic_project(model, project):
    project.ask("config", "unset", "model.enabled")
    return project


@pytest.fixture(scope="session")
def worker():
    from pmb_lsp.code.worker import Worker

    return Worker()
