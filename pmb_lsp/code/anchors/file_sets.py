"""The files through which an anchor is followed: a whole checkout's, or just one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from pmb_lsp.code.anchors.regions import RegionKind
from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.code.files import saved_source, stamp_of
from pmb_lsp.code.index import CodeIndex
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.workspace.checkout import Checkout


@dataclass(frozen=True, slots=True)
class OneFile:
    """A set of just one file."""

    only: Source

    def source(self, path: str) -> Source | None:
        return self.only if path == self.only.path else None

    def exists(self, path: str) -> bool:
        return path == self.only.path

    def changed_at(self, path: str) -> float:
        return float("inf")

    def resembling(self, sighting: Sighting, kind: RegionKind) -> Iterable[str]:
        return [self.only.path]


@dataclass(frozen=True, slots=True)
class CheckoutFiles:
    checkout: Checkout
    index: CodeIndex | None  # without one, no other saved file is searched
    unsaved: Mapping[str, Source] = field(default_factory=dict)
    read: Callable[[Checkout, str], Source | None] = saved_source

    def source(self, path: str) -> Source | None:
        return self.unsaved.get(path) or self.read(self.checkout, path)

    def exists(self, path: str) -> bool:
        return path in self.unsaved or (self.checkout.root / path).is_file()

    def changed_at(self, path: str) -> float:
        stamp = stamp_of(self.checkout, path)
        return float("inf") if path in self.unsaved or stamp is None else stamp.changed_at

    def resembling(self, sighting: Sighting, kind: RegionKind) -> Iterable[str]:
        if self.index is None:
            return [*self.unsaved]
        # A file that was just saved is the likeliest, and may rank below many that have not changed.
        recent = self.index.resembling(sighting, kind, changed_after=sighting.since - 1)
        return [*self.unsaved, *recent, *self.index.resembling(sighting, kind)]


Files = OneFile | CheckoutFiles
