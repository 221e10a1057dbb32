"""Files as laboratories' own programs save them."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import neural_vault as nv
from neural_vault.data.dataset import Layout


@pytest.fixture
def matrices(rng):
    return np.array([np.corrcoef(rng.normal(size=(5, 20))) for _ in range(3)], np.float32)


def test_a_matlab_structs_fields_are_variables(tmp_path, waves):
    savemat(tmp_path / "a.mat", {"EEG": {"data": waves(2, 256).T, "SamplingRate": 256.0, "setname": "rest"}})
    (recording,) = nv.load_samples(tmp_path / "a.mat", Layout("eeg", 2, None, 128))
    assert np.abs(recording - waves(2, 128))[16:-16].max() < 0.2


def test_a_variable_that_is_asked_for_plays_no_other_role(tmp_path, waves):
    savemat(tmp_path / "a.mat", {"y": waves(1, 250), "Fs": 250.0})
    assert nv.load_samples(tmp_path / "a.mat", Layout("ecg", 1, None, 250), variable="y").shape == (1, 1000, 1)


def test_matrices_may_be_stacked_along_the_last_axis(tmp_path, matrices):
    savemat(tmp_path / "a.mat", {"FC": matrices.transpose(1, 2, 0), "subject_id": [4, 5, 6]})
    np.testing.assert_array_equal(nv.load(tmp_path / "a.mat", kind="connectome").samples, matrices)


def test_the_infinite_diagonal_of_fishers_z_is_left_out(write, matrices, said):
    (matrix,) = nv.load_samples(write("z.npy", matrices[0] + np.diag([np.inf] * 5)), Layout("connectome", 5))
    np.testing.assert_array_equal(matrix, matrices[0] * (1 - np.eye(5)))
    assert "left out the diagonal" in said()


def test_a_connectivity_matrix_is_not_taken_for_a_series(write, matrices):
    with pytest.raises(nv.BadInput, match="connectome and not fmri"):
        nv.load_samples(write("a.csv", matrices[0]), Layout("fmri", 5), time_axis="rows")


def test_a_dataframes_rows_are_samples(matrices):
    np.testing.assert_array_equal(nv.Dataset(pd.DataFrame(matrices[0, :3]), list("abc")).samples, matrices[0, :3])


def test_a_headsets_counters_and_contact_quality_are_not_eeg(write_edf, waves):
    path = write_edf("a.edf", waves(5, 128), ["COUNTER", "EEG.AF3", "CQ_AF3", "BATTERY", "EEG.O1"], 128)
    assert nv.load(path, unlabelled=True).channels == ("EEG.AF3", "EEG.O1")
    assert nv.load_samples(path, Layout("eeg", 2, ("O1", "AF3"), 128)).shape == (1, 512, 2)
