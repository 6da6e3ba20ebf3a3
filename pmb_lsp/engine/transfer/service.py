"""Moving memory in and out."""

from pmb_lsp.engine.service import Service


class Transfer(Service): ...
