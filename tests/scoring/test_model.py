import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv

FROZEN = Path(__file__).parents[1] / "frozen" / "model"


@pytest.mark.parametrize("path", sorted(FROZEN.glob("good-*.nvm")), ids=lambda path: path.stem)
def test_a_frozen_model_gives_the_same_embeddings_and_scores(path):
    model, expected = nv.Model.load(path), np.load(path.with_suffix(".npz"))
    samples = expected["samples"]
    np.testing.assert_allclose(model.embed(samples), expected["embeddings"], atol=1e-5)
    np.testing.assert_allclose(model.score([samples[:2]], list(samples[:, None])), expected["scores"], atol=1e-2)
    assert model.to_bytes() == path.read_bytes()


@pytest.mark.parametrize(("name", "message"), json.loads((FROZEN / "bad.json").read_text()).items())
def test_a_frozen_bad_model_is_refused(name, message):
    with pytest.raises(nv.BadFile, match=message):
        nv.Model.load(FROZEN / name)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_any_changed_byte_or_truncation_is_noticed(model, where, change):
    stored = bytearray(model.to_bytes())
    place = int(where**4 * len(stored))
    stored[place] ^= change
    for damaged in (stored, stored[:place]):
        with pytest.raises(nv.BadFile):
            nv.Model.from_bytes(bytes(damaged))


def test_a_pickle_is_refused_without_being_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(nv.BadFile, match="pickled"):
        nv.Model.load(tmp_path / "model.pt")
    assert not (tmp_path / "sprung").exists()


def test_a_model_is_saved_for_its_owner_alone(model, tmp_path):
    model.save(tmp_path / "model")
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("model", 0o600)]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.ones(64), "leading sample axis"),
        (np.ones((2, 63)), "width 63"),
        ([], "no samples"),
        ([["a"] * 64], "numbers"),
    ],
)
def test_samples_of_the_wrong_shape_say_what_is_wrong(model, samples, message):
    with pytest.raises(nv.BadSample, match=message):
        model.embed(samples)


def test_prototypes_are_unit_means_and_distances_are_cosine():
    prototypes = nv.class_prototypes([[0, 2], [1, 0], [0, 1]], ["b", "a", "a"])
    np.testing.assert_allclose(prototypes, [[0.5**0.5, 0.5**0.5], [0, 1]])
    genuine, impostor = nv.verify_similarity([[3, 3], [0, -1]], ["a", "b"], prototypes)
    np.testing.assert_allclose([genuine, impostor], [[0, 2], [1 - 0.5**0.5, 1 + 0.5**0.5]], atol=1e-12)
    by_name = nv.verify_similarity([[0, -1]], ["b"], {"b": prototypes[1], "a": prototypes[0]})
    np.testing.assert_allclose(by_name, [[2], [1 + 0.5**0.5]])
    with pytest.raises(nv.BadInput, match="label: prototype"):
        nv.verify_similarity([[0, -1]], ["b"], prototypes)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_label_is_not_a_person(gap):
    with pytest.raises(nv.BadInput, match="no label for sample 2"):
        nv.Dataset(np.eye(2), ["a", gap])
