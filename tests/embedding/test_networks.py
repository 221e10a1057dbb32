from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.embedding.network import forward
from neural_vault.embedding.network_training import train_network
from neural_vault.embedding.reference import triplet_loss

REFERENCE = replace(nv.Config.load(Path(__file__).parents[2] / "configs/reference.toml"), epochs=3, d_model=16)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=7), st.integers(0, 99))
def test_the_triplet_loss_is_the_obvious_loop(people, seed):
    vectors = torch.nn.functional.normalize(torch.from_numpy(np.random.default_rng(seed).normal(size=(len(people), 3))))
    losses = [
        float(torch.dist(vectors[a], vectors[p]) - torch.dist(vectors[a], vectors[n]) + 0.5)
        for a, p, n in permutations(range(len(people)), 3)
        if people[a] == people[p] != people[n]
    ]
    loss = triplet_loss(vectors.requires_grad_(), torch.tensor(people), 0.5)
    loss.backward()
    assert loss.item() == pytest.approx(np.mean([value for value in losses if value > 0] or 0))
    assert torch.isfinite(vectors.grad).all()


def test_the_reference_network_gives_unit_embeddings():
    embeddings = nv.NeuralVaultFewShot(7)(torch.ones(3, 5, 7))
    assert embeddings.shape == (3, 40) and torch.allclose(embeddings.norm(dim=1), torch.ones(3))


@pytest.mark.parametrize("kind", ["features", "eeg"])
def test_the_reference_recipe_is_seeded_survives_saving_and_leaves_the_callers_random_state(kind, simulate):
    data, state = simulate(kind, range(40), 2), torch.get_rng_state()
    first, second = (nv.train(data, REFERENCE) for _ in range(2))
    np.testing.assert_array_equal(first.embed(data.samples), nv.Model.from_bytes(second.to_bytes()).embed(data.samples))
    assert torch.equal(state, torch.get_rng_state())


def test_the_network_starts_as_the_linear_map():
    inputs = np.random.default_rng(0).standard_normal((40, 12), np.float32)
    (weights,) = train_network(inputs, np.arange(40) // 4, 5, nv.Config(learning_rate=1e-7), [1])
    np.testing.assert_allclose(forward(inputs, weights), inputs[:, :5] / inputs.std(), atol=1e-5)


def test_a_network_is_kept_only_where_held_out_people_gain():
    clean = nv.synthetic_cohort(200, features=12, noise=0.1)
    rng = np.random.default_rng(0)
    mixed = clean.samples[:, :6] * rng.choice([-1, 1], (len(clean), 1)) @ rng.standard_normal((6, 300))
    flipped = clean.take(np.arange(len(clean)), mixed)  # no linear map can undo a random sign
    linear, learned = (
        nv.train(flipped, nv.Config(recipe=recipe, steps=300, learning_rate=1e-2)) for recipe in ("linear", "network")
    )
    assert learned.calibration.eer_percent < linear.calibration.eer_percent / 2
    assert nv.train(clean, nv.Config(steps=30, learning_rate=1)).encoder.network is None


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(nv.BadInput, match="no GPU"):
        nv.train(nv.synthetic_cohort(12, noise=2), nv.Config(device="cuda"))
