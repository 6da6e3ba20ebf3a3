"""The tables of all that was observed in one repository."""

from pmb_lsp.domain.evidence import Conversation
from pmb_lsp.store.acts import ActTable
from pmb_lsp.store.agent_writes import AgentWriteTable
from pmb_lsp.store.branches import BranchTable
from pmb_lsp.store.calls import CallTable
from pmb_lsp.store.chances import ChanceTable, WatchTable
from pmb_lsp.store.conversations import ConversationTable, InjectionTable
from pmb_lsp.store.database import Database
from pmb_lsp.store.findings import FindingTable
from pmb_lsp.store.outcomes import OutcomeTable
from pmb_lsp.store.proposals import ProposalTable
from pmb_lsp.store.remarks import RemarkTable
from pmb_lsp.store.rules_files import RulesFileTable
from pmb_lsp.store.shares import ShareTable
from pmb_lsp.store.surfacings import SurfacingTable
from pmb_lsp.store.transcripts import TranscriptTable
from pmb_lsp.store.trials import TrialTable
from pmb_lsp.store.turns import OpenEditTable, TurnTable


class Records:
    def __init__(self, database: Database) -> None:
        self.conversations = ConversationTable(database)
        self.turns = TurnTable(database)
        self.open_edits = OpenEditTable(database)
        self.agent_writes = AgentWriteTable(database)
        self.outcomes = OutcomeTable(database)
        self.surfacings = SurfacingTable(database)
        self.injections = InjectionTable(database)
        self.branches = BranchTable(database)
        self.calls = CallTable(database)
        self.chances = ChanceTable(database)
        self.watches = WatchTable(database)
        self.trials = TrialTable(database)
        self.proposals = ProposalTable(database)
        self.remarks = RemarkTable(database)
        self.shares = ShareTable(database)
        self.rules_files = RulesFileTable(database)
        self.acts = ActTable(database)
        self.transcripts = TranscriptTable(database)
        self.findings = FindingTable(database)

    def of(self, conversation: str) -> Conversation:
        return Conversation(
            self.turns.of(conversation),
            self.surfacings.of(conversation),
            self.trials.draws(conversation),
            self.surfacings.catches(conversation),
            self.chances.of(conversation),
        )
