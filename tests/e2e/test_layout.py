"""Dependencies point one way, in the order that docs/architecture.md gives."""

import re

from conftest import SOURCE


def included_folders(folder):
    texts = "".join(path.read_text() for path in folder.rglob("*.[ch]pp"))
    return set(re.findall(r'#include "(\w+)/', texts)) - {"cordon"}


def test_each_folder_uses_only_those_before_it():
    order = re.findall(r"`src/(\w+)/`", (SOURCE / "docs/architecture.md").read_text())
    assert sorted(order) == sorted(path.name for path in SOURCE.glob("src/*/"))
    for number, name in enumerate(order):
        assert included_folders(SOURCE / "src" / name) <= {"platform", *order[: number + 1]}, name


def test_the_library_and_the_platform_use_nothing_above_them():
    assert not included_folders(SOURCE / "include")
    assert included_folders(SOURCE / "platform") == {"platform"}


def test_a_backend_uses_only_itself_and_what_all_share():
    shared = {"platform", *(path.name for path in SOURCE.glob("plugins/shared/*/"))}
    assert included_folders(SOURCE / "plugins/shared") <= shared
    for folder in SOURCE.glob("plugins/*/"):
        assert (folder / "manifest.toml").exists() or folder.name == "shared"
        assert included_folders(folder) <= shared | {folder.name}
