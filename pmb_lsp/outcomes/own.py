"""The commands that a user has named as checks."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pmb_lsp.domain.evidence import CheckKind
from pmb_lsp.outcomes.runners import Runner
from pmb_lsp.outcomes.summaries import SHELL_SCRIPT
from pmb_lsp.outcomes.wrappers import Program
from pmb_lsp.workspace.settings import Settings


@dataclass(frozen=True, slots=True)
class OwnChecks:
    patterns: tuple[tuple[CheckKind, str], ...] = ()
    reports: tuple[str, ...] = ()  # globs for JUnit files

    def find(self, program: Program) -> tuple[Runner, list[str]] | None:
        """As `find_runner` does. A pattern's words must match the first words of the command."""
        for kind, pattern in self.patterns:
            wanted = _normal(pattern.split())
            for words in (*program.spellings, program.words):
                start = _normal(words[: len(wanted)])
                if len(start) == len(wanted) and all(map(fnmatchcase, start, wanted)):
                    runner = Runner(kind, "", SHELL_SCRIPT, " ".join(start), wraps=True, known_by="settings")
                    return runner, words[len(wanted) :]
        return None


def _normal(words: list[str]) -> list[str]:
    return [re.sub(r"^\./", "", word.replace("\\", "/")) for word in words]


NO_OWN_CHECKS = OwnChecks()


def own_checks(settings: Settings) -> OwnChecks:
    named: dict[CheckKind, tuple[str, ...]] = {
        "test": settings.checks_test,
        "build": settings.checks_build,
        "lint": settings.checks_lint,
        "deploy": settings.checks_deploy,
    }
    return OwnChecks(
        tuple((kind, pattern) for kind, patterns in named.items() for pattern in patterns),
        settings.checks_reports,
    )
