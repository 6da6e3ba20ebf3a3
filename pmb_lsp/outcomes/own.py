"""The commands that a user has named as checks."""

from dataclasses import dataclass

from pmb_lsp.domain.evidence import CheckKind
from pmb_lsp.workspace.settings import Settings


@dataclass(frozen=True, slots=True)
class OwnChecks:
    patterns: tuple[tuple[CheckKind, str], ...] = ()
    reports: tuple[str, ...] = ()  # globs for JUnit files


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
