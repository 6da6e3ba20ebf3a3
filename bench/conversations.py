"""The engine's memory as conversations add up, in a large folder outside git. No turn is ever stopped."""

import shutil
import sysconfig
import tempfile
from itertools import islice
from pathlib import Path

from tests.support.machine import Machine

FILES = 8_600
MEASURED_AFTER = (2, 12)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        try:
            project = machine.project(git=False)
            small = (
                each
                for name in ("purelib", "stdlib")
                for each in Path(sysconfig.get_path(name)).rglob("*.py")
                if each.stat().st_size < 8_000
            )
            for number, file in enumerate(islice(small, FILES)):
                (target := project.root / f"part{number // 100}").mkdir(exist_ok=True)
                shutil.copy(file, target / f"{number}_{file.name}")
            project.remember("Keep whole cents")
            [engine] = machine.engines()
            sizes = []
            for number in range(max(MEASURED_AFTER)):
                agent = project.hooked()
                agent.prompt("Tidy the imports")
                agent.edit(f"notes{number}.py", "", "import os\n")
                agent.read(f"notes{number}.py")
                sizes.append(engine.memory_info().rss / 2**20)
            few, many = MEASURED_AFTER
            before, after = sizes[few - 1], sizes[many - 1]
            print(f"Resident MiB after {few} conversations: {before:.0f}. After {many}: {after:.0f}.")
            print(f"Ratio {after / before:.2f}, or {(after - before) / (many - few):.1f} MiB a conversation.")
        finally:
            machine.close()


if __name__ == "__main__":
    main()
