import json

import numpy as np
import pytest

import neural_vault as nv


def test_train_calibrate_and_embed(run, example, tmp_path):
    (tmp_path / "quick.toml").write_text('recipe = "linear"\nlatent_dim = 8\n')
    local = ",".join(f"s{number}" for number in range(20, 32))
    options = ["--config", "quick.toml", "--latent-dim", 16, "--without", local, "--json"]
    trained = run("train", example, "-o", "a.nvm", *options, cwd=tmp_path)
    figures = json.loads(trained.stdout)
    assert figures["latent_dim"] == 16 and figures["people"] == 28 and "a key comes back" in trained.stderr

    adapted = run("calibrate", example, "--model", "a.nvm", "-o", "b.nvm", "--json", cwd=tmp_path)
    assert json.loads(adapted.stdout)["people"] == 12

    data = nv.load(example)
    for name in ("out.csv", "out.npz"):
        assert run("embed", example, "--model", "b.nvm", "-o", name, cwd=tmp_path).returncode == 0
        written = nv.load(tmp_path / name)
        np.testing.assert_array_equal(written.samples, nv.Model.load(tmp_path / "b.nvm").embed(data.samples))
        np.testing.assert_array_equal(written.people, data.people)


def test_a_bad_setting_exits_2_and_writes_nothing(run, example, tmp_path):
    result = run("train", example, "-o", tmp_path / "model", "--latent-dim", "wide")
    assert (result.returncode, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert "latent_dim must be" in result.stderr


@pytest.mark.parametrize(
    "line", ["train a.csv -o a.csv", "embed a.csv --model m -o ./a.csv", "calibrate a.csv --model m -o m"]
)
def test_an_output_never_replaces_an_input(run, example, model, tmp_path, line):
    (tmp_path / "a.csv").write_bytes(example.read_bytes())
    model.save(tmp_path / "m")
    result = run(*line.split(), cwd=tmp_path)
    assert result.returncode == 2 and "is among the inputs" in result.stderr
    assert [(tmp_path / name).read_bytes() for name in ("a.csv", "m")] == [example.read_bytes(), model.to_bytes()]
