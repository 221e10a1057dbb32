import json
import shlex

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.cli.app import main
from neural_vault.evaluation import benchmark, demo, outputs, recovery
from neural_vault.evaluation.fold_table import read_folds
from neural_vault.progress import log


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a quick command in this process, from a scratch folder, and return its exit code and stdout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(log, "handlers", [])  # main points them at a stream that closes with this test
    monkeypatch.setattr(recovery, "GENUINE_TRIES", 20)
    monkeypatch.setattr(recovery, "IMPOSTOR_TRIES", 4)
    monkeypatch.setattr(outputs, "write_figures", lambda *arguments: None)
    monkeypatch.setattr(demo, "TRAINING_PEOPLE", 36)
    (tmp_path / "quick.toml").write_text('recipe = "linear"\nfolds = 2\ndraws = 1\nresamples = 20')

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line, comments=True))
        return ended.value.code, capsys.readouterr().out

    return run


def test_benchmark_takes_the_users_folds_and_sessions(command, tmp_path):
    data = nv.synthetic_cohort(14, sessions=4, samples=2)
    np.savez("cohort.npz", samples=data.samples, people=data.people, sessions=data.sessions, kind="features")
    (tmp_path / "folds.csv").write_text(
        "person,fold\n" + "".join(f"synthetic-000{n},{'AB'[n % 2]}\n" for n in range(6))
    )
    choices = "--folds folds.csv --enroll-sessions 2,3 --probe-sessions 1"
    code, out = command(f"benchmark cohort.npz -o out --config quick.toml {choices} --json")
    results = json.loads(out)
    assert code == 0 and results == json.loads((tmp_path / "out" / "results.json").read_text())
    assert [(fold["name"], fold["training_people"]) for fold in results["folds"]] == [("A", 11), ("B", 11)]
    assert {row["session"] for row in results["per_session"]} == {"1"}


def test_an_output_path_that_is_a_file_fails_before_training(command, example, monkeypatch):
    monkeypatch.setattr(benchmark, "measure", None)
    assert command(f"benchmark {shlex.quote(str(example))} -o quick.toml") == (2, "")


def test_a_fold_table_keeps_names_as_text(tmp_path):
    path = tmp_path / "folds.csv"
    path.write_text('\ufeffFold;Person\r\n1;007\r\n2;7\r\n1;NA\r\n\r\n1;"a,b"\r\n-1;x\r\n;y\r\n1;007\r\n', "utf-8")
    assert read_folds(path) == {"007": "1", "7": "2", "NA": "1", "a,b": "1"}


@pytest.mark.parametrize("person", [None, "Subject ID", "volunteer"])
def test_a_fold_table_may_have_a_title_and_any_usual_name_for_people(tmp_path, person):
    path = tmp_path / "folds.csv"
    path.write_text("Folds of the pilot\n\nSubject ID\tFold\tx\n01\t1\t0.5\n02\t2\t0.7\n")
    assert read_folds(path, person) == {"01": "1", "02": "2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("person,fold\na,1\na,2", "one fold"),
        ("person,group\na,1", "no column 'fold'"),
        ("", "folds.csv"),
        ("who,fold\na,1", "names the people"),
    ],
)
def test_a_faulty_fold_table_is_refused(tmp_path, text, cause):
    (tmp_path / "folds.csv").write_text(text)
    with pytest.raises(nv.BadInput, match=cause):
        read_folds(tmp_path / "folds.csv")


def test_the_demos_next_commands_work_and_a_second_demo_costs_no_key(command, tmp_path):
    code, out = command("demo --config quick.toml")
    assert code == 0 and "enrolled 3 of 3 others" in out and "refused in 54 of 54" in out
    assert nv.Model.load("demo/model.nvm").latent_dim == 40
    lines = [line.split("neural-vault ")[1] for line in out.splitlines() if line.startswith("  neural-vault ")]
    enrolled, recovered, refused = map(command, lines)
    assert (len(enrolled[1].strip()), recovered, refused) == (64, enrolled, (1, ""))

    assert command("demo --config quick.toml")[0] == 0
    assert [path.name for path in tmp_path.glob("demo/*kept*")] == ["demo-kept-1.vault"]
    assert command(lines[1].replace("demo.vault", "demo-kept-1.vault")) == enrolled
    assert command(lines[0])[0] == 0


@pytest.mark.parametrize("name", ["demo.vault", "report.md"])
def test_the_demo_leaves_a_users_own_file_alone(command, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert command("demo -o . --config quick.toml") == (2, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted([name, "quick.toml"])
    assert (tmp_path / name).read_text() == "mine"
