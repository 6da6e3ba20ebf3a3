"""What the dashboard shows."""

from pmb_lsp.engine.service import Service


class Insight(Service): ...
