import json
import os

import numpy as np
import pytest


@pytest.fixture
def scores(tmp_path):
    path = tmp_path / "scores.txt"
    path.write_text("1 0.4\n1 0.6\n1 0.9\n-1 0.1\n-1 0.5\n-1 nan\n")
    return path


def test_metrics_reports_failures_and_imports_nothing_heavy(run, scores):
    done = run("metrics", scores, "--json", "--fmr", 0.5, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    figures = json.loads(done.stdout)
    assert figures["eer_percent"] == pytest.approx(100 / 3)
    assert figures["failed_to_acquire"] == 1 and figures["thresholds"] == {"0.5": 0.4}
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"torch", "pandas", "scipy", "sklearn", "matplotlib"}


def test_inverted_scores_name_the_option_that_mends_them(run, scores, tmp_path):
    scores.write_text("1 0.1\n1 0.2\n-1 0.8\n-1 inf\n")
    assert "--distance" in run("metrics", scores, "--json").stderr
    done = run("metrics", scores, "--distance", "--plot", tmp_path / "det.png")
    assert "0.00%" in done.stdout and "inverted" not in done.stderr
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")


def test_metrics_refuses_a_file_with_no_impostor(run, scores):
    scores.write_text("1 0.4\n-1 nan\n")
    done = run("metrics", scores)
    assert (done.returncode, done.stdout) == (2, "") and "0 impostor" in done.stderr


def test_a_gallery_from_first_add_to_removal(run, tmp_path, model, strangers):
    def gallery(*arguments):
        return run("gallery", *arguments, "--gallery", "people.gallery", cwd=tmp_path)

    model.save(tmp_path / "model")
    for name, samples in {"ana": strangers[0, :4], "again": strangers[0, 4:], "stranger": strangers[1]}.items():
        np.save(tmp_path / f"{name}.npy", samples)
    np.savez(tmp_path / "cohort.npz", samples=strangers[2:4, 0], people=["ben", "=1+1"], kind="features")

    assert "--model" in gallery("add", "ana", "ana.npy").stderr
    assert gallery("add", " ", "ana.npy", "--model", "model").returncode == 2
    assert not (tmp_path / "people.gallery").exists()
    assert gallery("add", "ana", "ana.npy", "--model", "model").returncode == 0
    assert gallery("add", "--from", "cohort.npz").returncode == 0
    assert [gallery("verify", "ana", probe).returncode for probe in ("again.npy", "stranger.npy")] == [0, 1]
    assert json.loads(gallery("identify", "again.npy", "--json").stdout)["name"] == "ana"
    assert gallery("remove", "ana").returncode == 0
    nobody = gallery("identify", "again.npy")
    assert nobody.returncode == 1 and nobody.stdout.count("no match") == 2
    assert gallery("list").stdout == "=1+1\nben\n"
