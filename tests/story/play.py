"""The main job, start to finish. The demo, its test and the editors' tests all play this."""

FILE = "ledgerly/money.py"
LINE = 5
LESSON = "Never use float for money; parse amounts with Decimal"
IN_OTHER_WORDS = "Prices lose a cent to floating-point rounding, please fix the currency conversion"
IN_SHARED_WORDS = "Money amounts lose a cent, please fix that"


def play(project, editor, say, *, semantic=True):
    """`editor` has `open`, `wait_for_lenses`, `hover`, `forget` and `restore`."""
    editor.open(FILE)
    agent = project.sdk_agent("demo-agent")

    say.step("1. An agent records a lesson over MCP")
    lesson_id = agent.record(LESSON, anchor=f"{FILE}::to_cents")
    say.show(f"record_batch: {LESSON!r}\n  at {FILE}::to_cents -> {lesson_id}")

    say.step("2. The editor, which has that file open, is told to refresh")
    [(line, title)] = editor.wait_for_lenses(bool)
    assert (line, title) == (LINE, f"💡 {LESSON} · not shown yet"), (line, title)
    hover = editor.hover(LINE, 6)
    assert LESSON in hover, hover
    say.lens(title)
    say.hover(hover)

    say.step("3. The agent prepares for a task, is given the lesson, and follows it")
    if semantic:
        project.ask("warmup")
    message = IN_OTHER_WORDS if semantic else IN_SHARED_WORDS
    [given] = agent.call("prepare", message=message)["lessons"]
    assert given["ulid"] == lesson_id
    assert agent.call("mark_lesson_followed", surface_id=given["surface_id"])["ok"]
    say.show(f"prepare: {message!r}\n  -> {given['content']!r}")
    say.show(f"mark_lesson_followed: surface_id {given['surface_id']}")

    say.step("4. The tests go red, then green, through `pmb-lsp run`")
    red = project.pytest()
    source = (project.root / FILE).read_text()
    project.write(FILE, source.replace("float(amount)", "Decimal(amount)"))
    green = project.pytest()
    assert (red.returncode, green.returncode) == (1, 0), (red, green)
    say.show(f"pmb-lsp run -- pytest -q   {red.stdout.splitlines()[-1]}")
    say.show("(the agent changes float to Decimal)")
    say.show(f"pmb-lsp run -- pytest -q   {green.stdout.splitlines()[-1]}")

    say.step("5. The lens shows the evidence, and claims no more than it has")
    earned = [(LINE, f"💡 {LESSON} · followed 1/1 · insufficient")]
    editor.wait_for_lenses(lambda lenses: lenses == earned)
    hover = editor.hover(LINE, 6)
    assert "1 of 1 conversation (95% Wilson interval 21% to 100%)" in hover, hover
    say.lens(earned[0][1])
    say.hover(hover)
    editor.forget(lesson_id)
    editor.wait_for_lenses(lambda lenses: lenses == [])
    say.show("pmb.forget: the lens is gone")
    editor.restore(lesson_id)
    editor.wait_for_lenses(lambda lenses: lenses == earned)
    say.show("pmb.restore: it is back, with its evidence")
    agent.close()


class LspEditor:
    """The story's editor, as a plain LSP client."""

    def __init__(self, client):
        self._client = client

    def open(self, path):
        self._client.open(path)
        assert self._client.lenses(path) == []

    def wait_for_lenses(self, condition):
        return self._client.titles_once(FILE, condition)

    def hover(self, line, character):
        return self._client.hover(FILE, line, character)

    def forget(self, lesson_id):
        self._client.command("pmb.forget", id=lesson_id)

    def restore(self, lesson_id):
        self._client.command("pmb.restore", id=lesson_id)


class Narrator:
    def step(self, title):
        print(f"\n{title}")

    def show(self, text, margin="   "):
        print("\n".join(margin + line for line in text.splitlines()), flush=True)

    def lens(self, title):
        self.show(f"\n{title}\ndef to_cents(amount: str) -> int:\n")

    def hover(self, markdown):
        lines = [line.replace("**", "") for line in markdown.splitlines() if not line.startswith("```")]
        self.show("\n".join(lines), margin="     │ ")
