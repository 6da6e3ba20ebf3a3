"""Sharing lessons with a team."""

from pmb_lsp.engine.service import Service


class Team(Service): ...
