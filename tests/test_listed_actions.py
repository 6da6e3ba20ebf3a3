"""VS Code's palette and side view offer an action for just those memories that `pmb.list` gives it for."""


def test_a_list_gives_each_memorys_actions_when_asked(project):
    pinned, loose, forgotten = map(project.remember, ["Ship daily", "Round down", "Use tabs"])
    editor = project.editor()
    editor.command("pmb.pin", id=pinned)
    editor.command("pmb.forget", id=forgotten)

    listed = [
        each for gone in (False, True) for each in editor.command("pmb.list", actions=True, forgotten=gone)
    ]

    labels = {each["id"]: {action["label"] for action in each["actions"]} for each in listed}
    assert {key: found & {"Pin", "Unpin", "Restore"} for key, found in labels.items()} == {
        pinned: {"Unpin"},
        loose: {"Pin"},
        forgotten: {"Restore"},
    }
    for each in listed:
        shown = editor.command("pmb.show", id=each["id"])["actions"]
        assert all(action in shown for action in each["actions"])
