"""`make demo`: plays the story in .demo/, with a home of its own."""

import shlex
import shutil

from tests.story.play import FILE, LspEditor, Narrator, play
from tests.support.machine import REPOSITORY, Machine

FOLDER = REPOSITORY / ".demo"


def main():
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
    machine = Machine(FOLDER, model=True, own_cache=True)
    project = machine.project()
    try:
        print("Getting the search model ready. The first time, this downloads about 220 MB.\n", flush=True)
        semantic = project.run("warmup", capture_output=False).returncode == 0
        if not semantic:
            print("Without the model, the agent has to ask in the lesson's own words.")
        play(project, LspEditor(project.editor()), Narrator(), semantic=semantic)
    finally:
        machine.close()
    plugin = shlex.quote(f"lua vim.opt.rtp:prepend([[{REPOSITORY / 'editors' / 'neovim'}]])")
    print("\nSee it in Neovim 0.11 or later (K on to_cents for the hover, :Pmb for its menu):\n")
    installed = max(REPOSITORY.glob(".cache/tools/nvim-*/bin/nvim"), default=None)  # by `make test-editors`
    nvim = shlex.quote(str(installed)) if installed and not shutil.which("nvim") else "nvim"
    home, file = shlex.quote(str(machine.home)), shlex.quote(str(project.root / FILE))
    print(f"  PMB_LSP_HOME={home} {nvim} --cmd {plugin} {file}")


if __name__ == "__main__":
    main()
