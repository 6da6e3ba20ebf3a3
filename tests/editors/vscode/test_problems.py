"""What the user is told when the server is missing, wrong or dying."""

import sys

import pytest
from playwright.sync_api import expect

from tests.install.installers import PYTHON
from tests.story.play import FILE
from tests.support.machine import eventually

pytestmark = pytest.mark.editors

OLDER_SERVER = "import pmb_lsp; pmb_lsp.__version__ = '0.0.1'; from pmb_lsp.cli import main; main()"


def test_each_wrong_server_gets_one_message_with_a_next_step(project, editor, window, request):
    project.remember("Mind the cents", f"{FILE}::to_cents")
    request.addfinalizer(editor.write_script("python3", "exit 1").unlink)  # as one that is too old does
    home = project.machine.home

    def name(server):
        window.clear_messages()
        editor.configure({"pmb.serverPath": str(server)})

    name("pmb-lsp")
    window.says_once("not the full path of a program. Correct it")
    name(editor.write_script("broken", "echo 'No module named pygls' >&2; exit 1"))
    window.says_once(r"did not start \(No module named pygls\). Reinstall it")
    name(editor.write_script("older", f'PMB_LSP_HOME={home} exec {sys.executable} -c "{OLDER_SERVER}" "$@"'))
    window.says_once("older is 0.0.1, so some commands may fail. Update")
    expect(window.lenses).to_have_count(1)
    window.press("Use the Bundled Server")
    window.says_once("needs Python.*Install Python 3.11 to 3.14, or uv")


def test_a_failed_install_went_through_the_editors_proxy(editor, window, proxy, request):
    python = f'PIP_INDEX_URL={proxy.url}/own PIP_CONFIG_FILE=/dev/null exec {PYTHON} "$@"'
    request.addfinalizer(editor.write_script("python3", python).unlink)

    editor.configure({"pmb.serverPath": "bundled"})

    window.says_once(r"could not install its server\. No matching .+\. Check your connection")
    # Only a proxy is sent the whole address.
    assert any(path.startswith(f"{proxy.url}/own/") for path in proxy.asked), proxy.asked
    assert "ERROR: No matching" in editor.log()


def test_a_dead_server_is_restarted_until_it_keeps_dying(project, editor, window):
    def kill_the_server():
        [server] = eventually(lambda: len(servers := editor.running("serve")) == 1 and servers)
        server.kill()

    for text in ("After one death", "After two"):
        kill_the_server()
        project.remember(text, f"{FILE}::to_cents")
        expect(window.lenses.filter(has_text=text)).to_have_count(1)
        assert window.every_message() == []
    kill_the_server()
    window.says_once("keeps stopping")

    window.press("Try Again")
    expect(window.lenses).to_have_count(2)
    [before] = editor.running("serve")
    window.command("PMB: Restart Server")
    eventually(lambda: len(servers := editor.running("serve")) == 1 and servers != [before])
    project.remember("After a restart", f"{FILE}::format_cents")
    expect(window.lenses).to_have_count(3)


def test_an_engine_that_cannot_start_gets_one_message(project, editor, window):
    database = project.store / "memory.sqlite"
    editor.configure({"pmb.serverPath": "none"})  # a running server could start the engine again
    window.says_once("not the full path")
    window.clear_messages()
    project.run("stop")
    database.write_bytes(b"not a database" * 1000)
    editor.configure({})

    window.says_once("engine could not start")
    window.word("to_cents").click()
    window.page.keyboard.type("more")
    window.show_side_view()

    expect(window.page.locator(".sidebar")).to_contain_text("The lessons cannot be read")
    assert len(window.every_message()) == 1
