"""Clones and worktrees of one repository, and what their shared files say."""

from pmb_lsp.exchange.shared_files import FOLDER
from tests.support.machine import Project


def commit(project, message="Lessons"):
    """Returns its short id."""
    project.git("add", "-A")
    project.git("commit", "-q", "--allow-empty", "-m", message)
    return project.git("rev-parse", "--short=7", "HEAD").strip()


def clone_of(project, name="clone", *options):
    project.git("clone", "-q", *options, project.root.as_uri(), str(project.machine.folder / name))
    return Project(project.machine, project.machine.folder / name)


def worktree_of(project, branch, start="HEAD"):
    project.git("worktree", "add", "-q", "-b", branch, str(project.machine.folder / branch), start)
    return Project(project.machine, project.machine.folder / branch)


def share(project, text, *options):
    """Returns the new lesson's id, and its file's path from the root."""
    lesson = project.ask("remember", text, *options)["id"]
    return lesson, project.ask("share", lesson)["file"]


def write_lesson(project, name, text, **front):
    fields = "".join(f"{key}: {value}\n" for key, value in front.items())
    project.write(f"{FOLDER}/{name}", f"---\n{fields}---\n\n{text}\n")


def rewrite(project, file, old, new):
    text = (project.root / file).read_text()
    assert old in text
    project.write(file, text.replace(old, new))


def reasons(project):
    """Review's, by the text of each row."""
    return {row["content"]: "\n".join(row["reasons"]) for row in project.ask("review")}
