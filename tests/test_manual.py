"""The manual's examples run, in a folder that holds the example data and the demo's output."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.evaluation.demo import run_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def execute(folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "data", folder / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEURAL_VAULT_SECRET_FILE", str(folder / "secret"))
        run_demo(folder / "demo", nv.Config(recipe="linear", folds=2, draws=1, resamples=20))
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name)
def test_the_examples_run(page, after_demo, tmp_path, monkeypatch):
    shutil.copytree(after_demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("NEURAL_VAULT_SECRET_FILE", str(tmp_path / "secret"))
    printed = execute(tmp_path, "bash", "-ec", "\n".join(blocks(page, "sh")))
    execute(tmp_path, sys.executable, "-c", "\n".join(blocks(page, "python")))
    if page.name == "README.md":
        enrolled, recovered, impostor = printed.split()
        assert (recovered, len(enrolled), impostor) == (enrolled, 64, "refused")


def test_the_brain_scan_example_gives_the_key_back(tmp_path):
    rng = np.random.default_rng(0)
    for person in range(1, 31):
        mixing = np.eye(14) + 0.4 * rng.standard_normal((14, 14))
        for session in (1, 2):
            folder = tmp_path / f"scans/sub-{person:02}/ses-{session}"
            folder.mkdir(parents=True)
            header = "\t".join(f"region{number}" for number in range(14))
            path = folder / f"sub-{person:02}_ses-{session}_timeseries.tsv"
            np.savetxt(path, rng.standard_normal((120, 14)) @ mixing, delimiter="\t", header=header, comments="")
    (example,) = (block for block in blocks(PAGES[0], "console") if "scans/" in block)
    (tmp_path / "words").write_text("a passphrase")
    script = example.replace("$ ", "").replace("--ask-passphrase", "--passphrase-file words")
    *_, enrolled, recovered = execute(tmp_path, "bash", "-ec", script).splitlines()
    assert enrolled == recovered and len(enrolled) == 64


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
