"""Takes in the events of agents' hooks."""

from pmb_lsp.engine.service import Service
from pmb_lsp.rpc.events import Event, Injection


class Lifecycle(Service):
    def observe(self, *, event: Event) -> Injection | None:
        return None

    def delivered(self, *, injection_id: int) -> None:
        return None
