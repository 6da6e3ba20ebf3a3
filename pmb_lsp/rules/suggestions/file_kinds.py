"""The files that a word such as "Python" or "tests" stands for, or that a tool such as `gofmt` reads."""

import re

from pmb_lsp.triggers.inference import TEST_FILES

_LANGUAGES = {name: f"*.{name}" for name in ("dart", "java", "php", "sql", "swift")} | {
    "python": "*.py",
    "go|golang": "*.go",
    "rust": "*.rs",
    "kotlin": "*.kt",
    "ruby": "*.rb",
    "c#": "*.cs",
    r"c\+\+": "*.{cpp,cc,cxx,h,hpp}",
    "bash|shell": "*.{sh,bash}",
    "terraform": "*.tf",
    "typescript|ts": "*.{ts,tsx}",
    "javascript|js": "*.{js,jsx}",
    "css|stylesheets?": "*.{css,scss}",
    "markdown": "*.md",
    "protos?|protobuf": "*.proto",
}
_KINDS = _LANGUAGES | {
    "tests?|testing|specs": TEST_FILES,
    "components?": "*.{tsx,jsx,vue,svelte,component.ts}",
}
# A change in any other language gives these nothing new to check. That is not so for a test runner.
_LINTERS = {
    "ruff|black|flake8|pylint|isort|mypy|pyright": "*.py",
    "gofmt|gofumpt|goimports|golangci-lint|go (?:fmt|vet)": "*.go",
    r"rustfmt|cargo (?:\+\w+ )?(?:fmt|clippy)": "*.rs",
    "rubocop": "*.rb",
    "shellcheck": "*.{sh,bash}",
    "eslint": "*.{js,jsx,mjs,cjs,ts,tsx,vue,svelte}",
}


def files_of_kind(word: str) -> str | None:
    return next((glob for kind, glob in _KINDS.items() if re.fullmatch(kind, word)), None)


def files_of_language(text: str) -> list[str]:
    """Those of each language that it names as in "Ruby files". What is generated is not what is edited."""
    named = [glob for kind, glob in _LANGUAGES.items() if re.search(rf"\b(?:{kind}) (?:code|files?)\b", text)]
    return [] if "generat" in text else named


def files_of_linters(text: str) -> list[str]:
    return [glob for tool, glob in _LINTERS.items() if re.search(rf"\b(?:{tool})\b", text)]
