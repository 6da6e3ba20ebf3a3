"""YAML that anyone may have written: plain values only, each a string."""

from typing import Any

import yaml

from pmb_lsp.domain.nesting import MAX_DEPTH, TOO_DEEP

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class FrontMatterError(ValueError):
    """Its message quotes nothing, since half a line may be half a secret."""

    def __init__(self, problem: object, mark: Any = None) -> None:
        super().__init__(problem)
        self.line: int = mark.line if mark else 0  # from 0


def load_front_matter(text: str) -> Any:
    try:
        if "*" in text or sum(map(text.count, "[{-?:")) > MAX_DEPTH:
            _require_plain(text)
        return yaml.load(text, _LOADER) or {}
    except yaml.MarkedYAMLError as error:
        raise FrontMatterError(error.problem, error.problem_mark) from error
    except yaml.YAMLError as error:
        raise FrontMatterError("it holds a control character") from error


def _require_plain(text: str) -> None:
    """Aliases can expand without end, and deep nesting overflows the C loader's stack."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise FrontMatterError(f"it {TOO_DEEP}", event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            raise FrontMatterError("a value that starts with * needs quotes", event.start_mark)
