import re
from pathlib import Path

import pytest

import neural_vault as nv

STAGES = ["data", "embedding", "scoring", "keys", "evaluation", "cli"]


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_only_from_those_before_it(stage):
    later = set(STAGES[STAGES.index(stage) + 1 :])
    for path in (Path(nv.__file__).parent / stage).rglob("*.py"):
        assert not later & set(re.findall(r"(?:from|import) neural_vault\.(\w+)", path.read_text())), path


@pytest.mark.parametrize("name", nv.__all__)
def test_every_public_name_can_be_imported(name):
    assert getattr(nv, name).__name__ == name
