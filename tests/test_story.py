import pytest

from tests.story.play import LspEditor, Narrator, play


def test_the_main_job(semantic_project):
    play(semantic_project, LspEditor(semantic_project.editor()), Narrator())

    assert semantic_project.git("status", "--porcelain", "--ignored") == " M ledgerly/money.py\n"


@pytest.mark.processes
def test_the_main_job_without_a_model(project):
    play(project, LspEditor(project.editor()), Narrator(), semantic=False)

    [lesson] = project.ask("impact")["lessons"]
    assert (lesson["n"], lesson["n_followed"], lesson["success_rate"]) == (1, 1, 1)
