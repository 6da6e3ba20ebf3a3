"""Memories that say nearly the same, or the opposite."""

from pmb_lsp.engine.service import Service


class Pairs(Service): ...
