import shutil
import sys
from dataclasses import dataclass

import pytest

from fitline.cli import run


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capfd, monkeypatch, tmp_path, houses):
    """Runs `fitline` in this process, in a folder that holds houses.csv."""
    shutil.copy(houses, tmp_path)
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run(list(map(str, arguments)))
        sys.stdout.flush()
        return Ran(status, *capfd.readouterr())

    return call
