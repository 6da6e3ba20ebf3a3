"""All that a front end can ask. The engine implements these, and a client is a proxy of them."""

from dataclasses import dataclass
from typing import Any, Protocol

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.contract import views
from pmb_lsp.contract.audit import AuditApi
from pmb_lsp.contract.duplicates import PairsApi
from pmb_lsp.contract.impact import Impact, TrialView
from pmb_lsp.contract.insight import InsightApi
from pmb_lsp.contract.rule_lines import RulesFilesApi
from pmb_lsp.contract.selection import SelectionApi
from pmb_lsp.contract.transfer import FileShared, MovedOut, TransferApi
from pmb_lsp.domain.rule import Rule
from pmb_lsp.domain.shell import Shell


class MemoriesApi(Protocol):
    def record(self, *, items: list[Any]) -> views.BatchResult: ...
    def remember(
        self,
        *,
        text: str,
        anchor: str | None,
        scope: str,
        rule: Any,
        source: str | None = None,
        triggers: dict[str, Any] | None = None,
        enforce: bool | None = None,
    ) -> views.Changed: ...
    def record_keyed_fact(
        self, *, subject: str, attribute: str, value: str | float, importance: float | None
    ) -> views.KeyedFactResult: ...


class RevisionsApi(Protocol):
    """A `revision` is the one that the person saw. If the memory has changed since, nothing is done."""

    def edit(
        self,
        *,
        memory_id: str,
        text: str | None,
        anchor: str | None,
        rule: Any,
        why: str | None,
        revision: int | None = None,
        triggers: dict[str, Any] | None = None,
        enforce: bool | None = None,
    ) -> views.Changed: ...
    def annotate(
        self, *, memory_id: str, when: Any, commands: Any, anchor: str | None, rule: Any
    ) -> views.Changed: ...
    def confirm(self, *, memory_id: str, revision: int | None = None) -> views.Changed: ...
    def allow(self, *, memory_id: str, path: str, line: int) -> views.Changed: ...
    def forget(self, *, memory_id: str, revision: int | None = None) -> views.Changed: ...
    def forget_auto(self) -> list[views.MemoryView]: ...
    def undo(
        self, *, memory_id: str | None, revision: int | None = None, change: str | None = None
    ) -> views.Changed | views.Done: ...
    def move(self, *, memory_id: str, scope: str, revision: int | None = None) -> views.Changed: ...
    def delete(
        self, *, memory_id: str, revision: int | None = None, along: list[str] | None = None
    ) -> views.Deleted: ...
    def propose(self, *, memory_id: str, text: str | None, why: str) -> None: ...
    def accept(
        self, *, memory_id: str, proposal: str | None = None, enforce: bool | None = None
    ) -> views.Changed: ...
    def restore(self, *, memory_id: str) -> views.Changed: ...
    def pin(self, *, memory_id: str, pinned: bool, revision: int | None = None) -> views.Changed: ...
    def update_goal(
        self, *, memory_id: str, status: str | None, progress: int | None, note: str | None
    ) -> views.GoalView: ...


class BrowsingApi(Protocol):
    def memories(
        self, *, kind: str | None, forgotten: bool, with_actions: bool = False
    ) -> list[views.ListedMemory]: ...
    def show(self, *, memory_id: str, patient: bool = True) -> views.MemoryDetail: ...
    def history(self, *, memory_id: str) -> list[views.RevisionView]: ...
    def review(self) -> list[views.ReviewEntry]: ...
    def locate(self, *, memory_id: str) -> views.Place | None: ...
    def told(self, *, limit: int) -> list[views.ToldView]: ...
    def why(self, *, memory_id: str, turn: int | None, limit: int) -> views.WhyView: ...
    def just_kept(self) -> list[views.MemoryView]: ...
    def goals(self, *, status: str | None, limit: int) -> list[views.GoalView]: ...
    def keyed_fact_as_of(self, *, subject: str, attribute: str, at: str | float) -> views.KeyedFactView: ...


class SearchApi(Protocol):
    def recall(
        self,
        *,
        query: str,
        top_k: int,
        project: str = "",
        as_of: str | float | None = None,
        kind: str | None = None,
    ) -> views.Recalled: ...
    def find_lessons(self, *, query: str, limit: int, project: str) -> list[views.Note]: ...


class BriefingApi(Protocol):
    def prepare(self, *, message: str) -> views.Prepared: ...
    def session_brief(self, *, minutes: float | None) -> views.SessionBrief: ...
    def handoff(self) -> str: ...
    def project_overview(self, *, name: str) -> views.ProjectOverview: ...


class TrialChanged(TrialView, views.Done):
    pass


class EvidenceApi(Protocol):
    def mark_surfacing(
        self, *, surface_id: int, followed: bool, applicable: bool, note: str | None
    ) -> None: ...
    def mark_lesson(self, *, memory_id: str, followed: bool) -> views.Done: ...
    def report_command(
        self,
        *,
        command: str,
        cwd: str,
        exit_code: int | None,
        output: str | None,
        source: str,
        seconds: float | None = None,
        shell: Shell | None = None,
    ) -> None: ...
    def impact(self, *, window_days: float) -> Impact: ...
    def trials(self) -> list[TrialView]: ...
    def set_trial(self, *, memory_id: str | None, running: bool) -> TrialChanged: ...


class CodeApi(Protocol):
    def settle(self) -> views.Progress: ...
    def graph(self, *, rescan: bool) -> views.Calls: ...
    def outline(self, *, path: str) -> views.OutlineView: ...
    def overview(self) -> views.CodeOverview: ...


class ReachApi(Protocol):
    def blast_radius(self, *, anchor: str) -> views.BlastRadius: ...
    def lessons_at(self, *, anchor: str) -> list[views.Note]: ...
    def memories_at_call(self, *, path: str, line: int, column: int) -> views.MemoriesAtCall | None: ...


class EditorApi(Protocol):
    def set_buffer(self, *, path: str, text: str | None) -> int: ...
    def note_save(self, *, path: str) -> list[views.Offer]: ...
    def annotations(self, *, path: str, holder: int | None = None) -> list[views.Annotation]: ...
    def violations(self, *, path: str, holder: int | None = None) -> list[views.ViolationView]: ...
    def wait_for_change(self, *, since: int) -> views.Change: ...


class AdminApi(Protocol):
    def status(self) -> views.Status: ...
    def warm(self) -> None: ...
    def reindex(self) -> None: ...
    def check_stores(self) -> None: ...
    def enforced_rules(self) -> list[Rule]: ...


class LifecycleApi(Protocol):
    def observe(self, *, event: Event) -> Injection | None: ...

    def delivered(self, *, injection_id: int) -> None:
        """Only what the agent was really handed counts as shown."""


class TeamApi(Protocol):
    def share(self, *, memory_id: str, shared: bool, revision: int | None = None) -> views.SharingChanged: ...
    def share_from(self, *, files: list[str]) -> FileShared:
        """A rules file that has been imported, then those that it includes. The paths are absolute."""

    def move_out(self, *, path: str, line: int, column: int = 0) -> MovedOut:
        """Shares the rule at this place of a rules file, as the caller has it open. Both count from 0."""

    def shared(self) -> views.Sharing: ...
    def hidden(self, *, ids: list[str]) -> list[str]:
        """Those of these memories that the caller may not see."""


class TranscriptsApi(Protocol):
    def search_history(self, *, query: str) -> list[views.PassageView]: ...
    def origin(self, *, memory_id: str) -> views.Origin | None: ...


class SecretsApi(Protocol):
    def find(self) -> views.StoredSecrets: ...
    def redact(self) -> list[str]: ...


@dataclass(frozen=True, slots=True)
class Api:
    memories: MemoriesApi
    corrections: RevisionsApi
    browsing: BrowsingApi
    search: SearchApi
    briefing: BriefingApi
    evidence: EvidenceApi
    code: CodeApi
    reach: ReachApi
    editor: EditorApi
    admin: AdminApi
    lifecycle: LifecycleApi
    transcripts: TranscriptsApi
    insight: InsightApi
    team: TeamApi
    transfer: TransferApi
    pairs: PairsApi
    secrets: SecretsApi
    selection: SelectionApi
    audit: AuditApi
    rules_files: RulesFilesApi
