from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from rangelab.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The public benchmark images and model files, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public benchmark data is not on this machine")
    return folder


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def says(self, status, text):
        return self.status == status and text in self.out + self.err


@pytest.fixture
def command(capfd):
    """Run `rangelab` in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Finished(ended.value.code, *capfd.readouterr())

    return run
