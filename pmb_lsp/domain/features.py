"""What the product can do without, on a system for which a package has no wheel.

The markers in pyproject.toml leave such packages out, and so does editors/bootstrap.py.
"""

from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from pmb_lsp.domain.errors import MissingPackageError

_MODULES = {"ast-grep-py": "ast_grep_py", "google-re2": "re2", "huggingface-hub": "huggingface_hub"}


class Feature(NamedTuple):
    loss: str
    packages: tuple[str, ...]

    @property
    def absence(self) -> str | None:
        """What is lost and why. None if the feature is there."""
        missing = next((each for each in self.packages if not _is_installed(each)), None)
        return missing and f"{self.loss}, as this install lacks {missing} (not every system has its wheel)"

    def require(self) -> None:
        if absence := self.absence:
            raise MissingPackageError(absence)


MEANING = Feature(
    "Search is by words only",
    ("onnxruntime", "onnx", "sentencepiece", "tokenizers", "safetensors", "huggingface-hub"),
)
SAVED_VECTORS = Feature("Each start computes the memories' vectors again", ("lancedb", "pyarrow"))
CODE_PATTERNS = Feature("Code patterns cannot be checked", ("ast-grep-py",))
EXPRESSIONS = Feature("Neither never_write nor a team's secrets.patterns can be checked", ("google-re2",))


def absences() -> list[str]:
    """A sentence for each feature that this install lacks. With no model, there are no vectors to save."""
    found = (MEANING.absence or SAVED_VECTORS.absence, CODE_PATTERNS.absence, EXPRESSIONS.absence)
    return [f"{each}." for each in found if each]


def why_unchecked(rule: Mapping[str, object]) -> str | None:
    """None if this install can check the rule."""
    if "pattern" in rule:
        return CODE_PATTERNS.absence
    return EXPRESSIONS.absence if "never_write" in rule else None


@cache
def _is_installed(package: str) -> bool:
    return find_spec(_MODULES.get(package, package)) is not None
