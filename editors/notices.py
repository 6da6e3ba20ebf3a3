"""Prints the licences of the packages that an extension bundles: `notices.py npm|cargo`, in its folder."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

Package = tuple[str, str, Path]  # its name and version, its licence's name, its folder


def npm() -> Iterator[Package]:
    for folder in _output("npm", "ls", "--omit=dev", "--all", "--parseable").splitlines()[1:]:
        package = json.loads(Path(folder, "package.json").read_bytes())
        yield f"{package['name']} {package['version']}", package["license"], Path(folder)


def cargo() -> Iterator[Package]:
    """Macros run in the compiler, and what they need is not bundled."""
    linked = _output("cargo", "tree", "--edges=normal,no-proc-macro", "--prefix=none").splitlines()[1:]
    names = {" ".join(line.split()[:2]) for line in linked}
    for package in json.loads(_output("cargo", "metadata", "--format-version=1"))["packages"]:
        if (name := f"{package['name']} v{package['version']}") in names:
            yield name, package["license"], Path(package["manifest_path"]).parent


def _output(*command: str) -> str:
    return subprocess.check_output(command, encoding="utf-8")


def main() -> None:
    print("This extension bundles the following packages.")
    for name, licence, folder in sorted({"npm": npm, "cargo": cargo}[sys.argv[1]]()):
        files = sorted(each for each in folder.iterdir() if each.name.upper().startswith(("LICEN", "NOTICE")))
        if not files and "Apache-2.0" not in licence.split(" OR "):
            sys.exit(f"{name} has no licence file in {folder}")
        print(f"\n{'=' * 80}\n{name} ({licence})")
        if not files:
            print("\nIt has no licence file. It is used under Apache-2.0, whose text is in LICENSE.")
        for file in files:
            print(f"\n{file.read_text(encoding='utf-8').strip()}")


if __name__ == "__main__":
    main()
