import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_vault.embedding.vectors import unit
from neural_vault.scoring.population import Population


def people(count, spreads, seed=0):
    """One embedding each, and labels."""
    return unit(np.random.default_rng(seed).standard_normal((count, len(spreads))) * spreads), np.arange(count)


def test_whitening_spreads_new_people_evenly():
    spreads = np.geomspace(1, 0.05, 20)
    whitened = Population.fit(*people(2000, spreads)).whiten(people(5000, spreads, seed=1)[0])
    assert np.linalg.eigvalsh(np.cov(whitened.T)) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("width", [30, 300, 3000])
def test_few_people_do_not_make_an_even_population_look_uneven(width):
    population = Population.fit(*people(40, np.ones(width)))
    assert population.rank == width
    assert population.effective_dimension > 0.85 * width
    assert np.square(population.whiten(people(200, np.ones(width), seed=1)[0])).mean() == pytest.approx(1, abs=0.15)


def test_strong_axes_are_found_in_a_wide_population():
    spreads = np.where(np.arange(2000) < 5, 15, 1)
    population = Population.fit(*people(150, spreads))
    cosines = np.einsum("ij,ij->i", people(4000, spreads, seed=1)[0], people(4000, spreads, seed=2)[0])
    assert population.effective_dimension == pytest.approx(1 / cosines.var(), rel=0.5)


def test_directions_that_nobody_uses_are_left_out():
    embeddings, labels = people(100, np.ones(12))
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((40, 12)))[0]
    population = Population.fit((embeddings @ turn.T).astype(np.float32), labels)
    assert (population.rank, population.floor) == (12, 0)


@given(st.integers(2, 30), st.integers(1, 3), st.integers(2, 50))
def test_colouring_undoes_whitening(count, each, width):
    embeddings = people(count * each, np.ones(width))[0]
    population = Population.fit(embeddings, np.arange(count * each) % count)
    assert population.colour(population.whiten(embeddings)) == pytest.approx(embeddings, abs=0.05)


def test_people_who_are_all_alike_give_an_even_population():
    assert Population.fit(np.full((10, 4), 0.5), np.arange(10) // 2).effective_dimension == pytest.approx(4)


@pytest.mark.parametrize(("axes", "variances", "floor"), [(2, [1], 0), (1, [0], 1), (0, [], 0), (1, [1], np.nan)])
def test_an_impossible_population_is_refused(axes, variances, floor):
    with pytest.raises(ValueError, match="population"):
        Population(np.zeros(3), np.eye(axes, 3), np.array(variances), floor)
