"""A project, the commands to run in it, and how they go by construction."""

from dataclasses import dataclass

from bench.runs.projects import Files

Proofs = tuple[str | tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Scenario:
    tool: str
    case: str
    files: Files
    commands: list[str]  # spellings of one command
    kind: str | None
    result: str
    # The tool's own words for that result: any one of these groups, with every part of it.
    proofs: Proofs = ()
    piecemeal: bool = False  # it reports part by part, so only the end of its output proves a pass
    committed: Files | None = None  # what git's HEAD holds, if the project is a repository
