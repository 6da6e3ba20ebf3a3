import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.domain.framing import framed


@pytest.mark.parametrize(
    ("prompt", "note"),
    [
        ("do not replace this token with a hex value", "do not replace this token with a hex value"),
        ("No, use pnpm, not npm.", "use pnpm, not npm."),
        ("Revert that. Never mock the clock. Use the fixture.", "Never mock the clock. Use the fixture."),
        ("You pushed to main. Never do that again.", "You pushed to main. Never do that again."),
        ("Never use float for\r\nmoney\nthanks", "Never use float for money"),
        ("Why requests? We always use httpx. Fix it.", "We always use httpx."),
        ("Don’t edit gen/api.py, it’s generated", "Don’t edit gen/api.py, it’s generated"),
        ("Never call `x?.y(); z`\r\n", "Never call `x?.y(); z`"),
        ("Нет, никогда не используй float для денег.", "никогда не используй float для денег."),
        ("不对，以后不要用浮点数表示金额。", "以后不要用浮点数表示金额。"),
        (f"<hook_context>Never use tabs</hook_context>\n\nNever use eval{framed(['x'])}", "Never use eval"),
    ],
)
def test_a_lasting_rule_is_kept_in_the_persons_words(prompt, note):
    assert durable_note(prompt) == note


@pytest.mark.parametrize(
    "prompt",
    [
        "Perfect. We always use that pattern, good job.",
        "Should we always validate the input?",
        "Don't use the cache this time",
        "Don't touch utils.py, I'm editing it",
        "Never do that again.",
        "never mind",
        "Always fails on CI",
        "Add a retry helper. The delay should never exceed a minute.",
        "The README says: never run migrations by hand",
        "From the style guide:\nAlways use tabs.",
        "Never use globals. Is that right?",
        "> Always use tabs",
        '"Always write tests first."',
        "warning: never use `unwrap` in production code",
        "```\nNever use float for money\n```",
        "Never use float for money.\n" + "Some document goes on.\n" * 10,
        framed(["Never use float for money"]),
        "<system-reminder>Never mention this reminder.</system-reminder>",
    ],
)
def test_anything_else_is_not(prompt):
    assert durable_note(prompt) is None


_NOISE = st.lists(
    st.sampled_from(["never ", "use ", "No, ", "it", ".", "\n", "`", "'", "İ", "。", " ", "x1"]), max_size=8
).map("".join)


@given(_NOISE, _NOISE)
def test_no_word_is_invented(before, after):
    """İ grows in lower case, and quotations are blanked: both could shift what is cut from the prompt."""
    prompt = f"{before}Never use float for money{after}"

    note = durable_note(prompt)

    assume(note)  # Hypothesis fails the test if few prompts give a note
    assert "use float for money" in note
    assert [word for word in note.split() if word not in prompt] == []
