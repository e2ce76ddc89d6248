import textwrap

import pytest

SMALL = """
[[instances]]
kind = "grid"
height = 4
width = 4
labels = 5
M = 2
"""


@pytest.fixture
def config(tmp_path):
    """Write a config: a small grid with so many seeds, and the given blocks."""

    def write(blocks, seeds=2, top="", module=None):
        if module:
            (tmp_path / "mine.py").write_text(textwrap.dedent(module))
        grid = f"{SMALL}seeds = {seeds}\n" if seeds else ""
        (tmp_path / "sweep.toml").write_text(f"{top}\n{grid}{textwrap.dedent(blocks)}")
        return tmp_path / "sweep.toml"

    return write
