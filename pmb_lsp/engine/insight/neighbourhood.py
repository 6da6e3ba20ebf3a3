"""A bounded piece of the graph in which memories join the files, symbols and terms that they name."""

import re
from collections import Counter
from itertools import combinations, islice

from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.insight.shelves import Shelves, naming
from pmb_lsp.rpc.insight import EntityView

MAX_ENTITIES = 36
_MAX_LINKS = 80
_MEMORIES_READ = 150
_FOLLOWED_ONWARD, _MEMORIES_ONWARD = 6, 10


def around(shelves: Shelves, focus: str) -> tuple[dict[str, EntityView], list[tuple[str, str, int]]]:
    """Entities by their names in lower case, and links. With no focus, those of the newest memories."""
    read = {m.id: m for m in islice(shelves.newest(naming(focus) if focus else "mapped"), _MEMORIES_READ)}
    near = Counter(name for memory in read.values() for name in _names(shelves, memory))
    for name, _ in near.most_common(_FOLLOWED_ONWARD) if focus else ():
        read |= {m.id: m for m in islice(shelves.newest(naming(name)), _MEMORIES_ONWARD)}
    named = [_names(shelves, memory) for memory in read.values()]
    mentions = Counter(name for names in named for name in names)
    chosen = sorted(mentions, key=lambda name: (name != focus, -near[name], -mentions[name]))[:MAX_ENTITIES]
    entities = {name: _view(shelves, name) for name in chosen}
    together = Counter(
        pair for names in named for pair in combinations([each for each in names if each in entities], 2)
    )
    strongest = sorted(together, key=lambda pair: (focus not in pair, -together[pair]))[:_MAX_LINKS]
    return entities, [(entities[a]["name"], entities[b]["name"], together[a, b]) for a, b in strongest]


def _names(shelves: Shelves, memory: Memory) -> list[str]:
    return sorted({name for _, name in shelves.entities(memory)})


def _view(shelves: Shelves, name: str) -> EntityView:
    """Spelt as the newest memory spells it."""
    memory = next(shelves.newest(naming(name)))
    spelt = re.search(rf"\b{re.escape(name)}\b", f"{memory.anchor or ''} {memory.content}", re.IGNORECASE)
    return {
        "name": spelt[0] if spelt and spelt[0].lower() == name else name,
        "kind": next(kind for kind, each in shelves.entities(memory) if each == name),
        "memories": shelves.count(naming(name)),
    }
