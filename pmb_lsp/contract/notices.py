"""What the engine and its front ends both have to tell the user."""


def words_only(reason: str) -> str:
    return f"Searching by words only: {reason}."


def model_failure_notice(failure: object) -> str:
    return words_only(f"{failure}. `pmb-lsp warmup` tries again")
