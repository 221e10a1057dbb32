import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.evaluation import measurement, recovery, robustness
from neural_vault.evaluation.report import report, summary

QUICK = nv.Config(recipe="linear", folds=2, draws=2, resamples=25)
FIVE = "SHA256", "HMAC", "BioHashing", "Neural", "NeuralVault"
ODD_NAMES = "=1+1", "a|b", "../x", "<b>"


@pytest.fixture(autouse=True, scope="module")
def few_tries():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recovery, "GENUINE_TRIES", 60)
        patch.setattr(recovery, "IMPOSTOR_TRIES", 8)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The outputs for a noisy synthetic cohort, whose sessions and some of whose people have awkward names."""
    data = nv.synthetic_cohort(24, sessions=2, noise=2)
    names = dict(zip(np.unique(data.people), ODD_NAMES, strict=False))
    people, sessions = [names.get(name, name) for name in data.people], np.char.add("=a|", data.sessions)
    folder = tmp_path_factory.mktemp("benchmark")
    nv.benchmark(nv.Dataset(data.samples, people, sessions), QUICK, folder)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "results.json").read_text())


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_results_hold_every_figure_inside_its_interval(results):
    assert {"count", "ways", "accuracy", "f1", "auc"} <= set(results["episodes"])
    assert list(results["methods"]) == [*FIVE, "Cosine"]
    for name in FIVE:
        row = results["methods"][name]
        assert all(0 <= row[key] <= 1 for key in ("hamming_genuine", "hamming_impostor", "avalanche"))
        for key in ("eer_percent", "d_prime", "auc", "key_recovered"):
            assert row["intervals"][key][0] <= row[key] <= row["intervals"][key][1]
    assert (results["seed"], len(results["data"]["sha256"]), len(results["paired"])) == (42, 64, 15)


def test_hashes_avalanche_and_recognise_nobody(results):
    for name in ("SHA256", "HMAC"):
        row = results["methods"][name]
        assert [row["avalanche"], row["hamming_genuine"], row["hamming_impostor"]] == pytest.approx([0.5] * 3, abs=0.03)
        assert row["key_recovered"] == 0
    assert results["methods"]["BioHashing"]["avalanche"] < 0.05


def test_every_output_names_its_protocol_and_synthetic_data(folder, results):
    for text in (summary(results), *(path.read_text() for path in folder.glob("*.[cjm]*"))):
        assert "unseen" in text and "synthetic" in text.lower()
    assert (folder / "dashboard.png").read_bytes().startswith(b"\x89PNG")
    assert [path.read_bytes()[:4] for path in folder.rglob("*.pdf")] == [b"%PDF"] * 10


def test_the_score_file_gives_back_the_reported_figures(folder, results):
    rows = table(folder / "scores.csv")
    scores = np.array([float(row["score"]) for row in rows])
    genuine = np.array([row["probe_subject_id"] == row["bio_ref_subject_id"] for row in rows])
    folds = np.array([row["probe_template_id"].split("/")[1] for row in rows])
    eers = [nv.compute_eer(scores[genuine & (folds == f)], scores[~genuine & (folds == f)]) for f in np.unique(folds)]
    calibration, found = results["calibration"], results["identification"]
    assert np.mean(eers) == pytest.approx(results["methods"]["NeuralVault"]["eer_percent"])
    assert nv.compute_eer(scores[genuine], scores[~genuine]) == pytest.approx(calibration["pooled_eer_percent"])
    assert [np.mean(scores[~genuine] >= s) for s in calibration["scores"]] == pytest.approx(calibration["measured_fmr"])
    first = scores.reshape(-1, 12).argmax(axis=1) == genuine.reshape(-1, 12).argmax(axis=1)
    assert 0.5 < first.mean() == pytest.approx(found["rank_1"])
    assert found["open_set_misses"] > 1 - found["rank_1"]


def test_errors_of_people_and_of_sessions_add_up_to_the_whole(results):
    for rows in (results["per_person"], results["per_session"]):
        own = [row for row in rows if row["method"] == "Neural"]
        fnmr = np.average([row["fnmr"] for row in own], weights=[row["genuine"] for row in own])
        assert 0 < fnmr == pytest.approx(results["methods"]["Neural"]["fnmr_at_eer"])


def test_names_stay_text(folder, results):
    assert set(ODD_NAMES) <= {row["person"] for row in results["per_person"]}
    cells = {cell for name in ("scores.csv", "errors.csv") for row in table(folder / name) for cell in row.values()}
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    assert r"| =a\|2 |" in (folder / "report.md").read_text()


def test_corruption_starts_from_the_clean_figure_and_makes_it_worse(results):
    eers = results["robustness"]["artifact_share"]["eer_percent"]["NeuralVault"]
    assert eers[0] == pytest.approx(results["methods"]["NeuralVault"]["eer_percent"])
    assert eers[-1] > eers[0] + 10


@pytest.mark.parametrize("protocol", ["unseen", "seen"])
def test_pure_noise_scores_chance_under_every_method(protocol):
    noise = nv.Dataset(np.random.default_rng(0).normal(size=(400, 64)), np.arange(400) % 40)
    results = nv.benchmark(noise, replace(QUICK, protocol=protocol))
    assert results["protocol"] == protocol
    assert all(42 <= row["eer_percent"] <= 58 for row in results["methods"].values())
    assert results["methods"]["NeuralVault"]["key_recovered"] < 0.05


def test_the_example_meets_its_targets(example, monkeypatch):
    monkeypatch.setattr(recovery, "GENUINE_TRIES", 800)
    results = nv.benchmark(nv.load(example), nv.Config(recipe="linear", resamples=25))
    vault = results["methods"]["NeuralVault"]
    assert vault["eer_percent"] <= 0.47 and results["episodes"]["accuracy"] >= 0.99
    assert vault["key_recovered"] >= 0.8 and vault["derive_key_recovered"] == 0
    assert not results["synthetic"] and not results["episodes"]["reduced"]


def test_two_samples_a_person_are_enough_and_the_seed_fixes_the_figures():
    first, second = (nv.benchmark(nv.synthetic_cohort(16, samples=1), QUICK) for _ in range(2))
    assert [first["episodes"][key] for key in ("ways", "shots", "queries", "reduced")] == [5, 1, 1, True]
    assert "the most that the data can supply" in report(first)
    for results in (first, second):
        vault = results["methods"].pop("NeuralVault")
        results["seeded"] = vault["eer_percent"], vault["intervals"]["d_prime"], vault["avalanche"]
    assert first == second


def test_five_classes_are_enough_under_seen():
    results = nv.benchmark(nv.synthetic_cohort(5, 1, 12, features=500), replace(QUICK, protocol="seen"))
    assert results["methods"]["NeuralVault"]["eer_percent"] < 1
    assert "nothing about strangers" in report(results)


def test_impostor_scores_are_capped_and_genuine_ones_are_not(monkeypatch):
    monkeypatch.setattr(measurement, "MAX_IMPOSTOR_SCORES", 100)
    results = nv.benchmark(nv.synthetic_cohort(16), replace(QUICK, draws=1))
    assert [(fold["genuine_scores"], fold["impostor_scores"]) for fold in results["folds"]] == [(32, 50)] * 2
    assert results["calibration"]["impostor_pairs"] == 2 * 32 * 7


def test_a_refused_probe_in_a_sweep_is_a_failure_to_acquire(monkeypatch):
    def refuse(model, samples):
        return np.zeros((len(samples), model.latent_dim), np.float32), np.zeros(len(samples), bool)

    monkeypatch.setattr(robustness, "acquire", refuse)
    sweep = nv.benchmark(nv.synthetic_cohort(16), QUICK)["robustness"]["noise_snr_db"]
    assert (sweep["failed_to_acquire"], sweep["eer_percent"]["NeuralVault"]) == ([1] * 6, [50] * 6)
    assert sweep["eer_percent"]["Cosine"][0] < 1
