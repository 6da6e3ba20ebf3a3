"""How often a prompt that is kept as a correction should be, and how many that should be are."""

from pathlib import Path

from pmb_lsp.domain.corrections import durable_note

LABELLED = Path(__file__).with_name("labelled")


def judged(name: str) -> list[tuple[str, bool, bool]]:
    """Each prompt's language, whether it holds a lasting rule, and whether one was kept."""
    lines = (LABELLED / f"corrections_{name}.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split(" ", 2) for line in lines if not line.startswith("#"))
    return [
        (language, sign == "+", bool(durable_note(text.replace("\\n", "\n"))))
        for sign, language, text in rows
    ]


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "none"


def main() -> None:
    print("| Prompts | Number | Precision | Recall | Others kept |\n|---|--:|--:|--:|--:|")
    held_out = judged("held_out")
    for title, rows in {
        "Held out, English": [row for row in held_out if row[0] == "en"],
        "Held out, other languages": [row for row in held_out if row[0] != "en"],
        "Tuned on": judged("tuning"),
    }.items():
        rules = sum(is_rule for _, is_rule, _ in rows)
        right = sum(is_rule and kept for _, is_rule, kept in rows)
        wrong = sum(kept and not is_rule for _, is_rule, kept in rows)
        shares = (share(right, right + wrong), share(right, rules), share(wrong, len(rows) - rules))
        print(f"| {title} | {len(rows)} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
