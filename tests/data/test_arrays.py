import pickle
import sys
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy
from scipy.io import savemat

import neural_vault as nv
from neural_vault.data import contents
from neural_vault.data.dataset import Layout

THREE = Layout("features", 3)


def test_the_cohort_form_keeps_its_labels_kind_rate_and_channels(tmp_path, rng):
    samples = rng.random((3, 10, 2)).astype(np.float16)
    labels = {"people": ["007", "7", "7"], "sessions": [1, 1, 2], "fold": [0, 0, 1]}
    np.savez(tmp_path / "c.npz", samples=samples, kind="eeg", sample_rate=125, channels=["Cz", "Pz"], **labels)
    data = nv.load(tmp_path / "c.npz")
    assert np.array_equal(data.samples, samples)
    assert data.layout == Layout("eeg", 2, ("Cz", "Pz"), 125)
    assert (data.people.tolist(), data.sessions.tolist()) == (["007", "7", "7"], ["1", "1", "2"])
    assert nv.load(tmp_path / "c.npz", kind="series").kind == "series"
    with pytest.raises(nv.BadInput, match="of kind eeg, but the model is of kind fmri"):
        nv.load(tmp_path / "c.npz", layout=Layout("fmri", 2))


@pytest.mark.parametrize(("people", "read"), [([1.0, 2.0], ["1", "2"]), (np.array(["a", "bo"], object), ["a", "bo"])])
def test_a_mat_file_is_read_with_matlab_ids(tmp_path, people, read):
    savemat(tmp_path / "c.mat", {"X": [[0.5, 1, 2], [3, 4, 6]], "people": people})
    data = nv.load(tmp_path / "c.mat")
    assert (data.samples.tolist(), data.people.tolist()) == ([[0.5, 1, 2], [3, 4, 6]], read)


def test_a_cell_array_holds_recordings_of_different_lengths(tmp_path, rng):
    cells = np.fromiter((rng.random((length, 2)) for length in (30, 40)), object)
    savemat(tmp_path / "c.mat", {"samples": cells, "people": [1, 2], "kind": "series", "fs": 50})
    data = nv.load(tmp_path / "c.mat")
    assert ([sample.shape for sample in data.samples], data.sample_rate) == ([(30, 2), (40, 2)], 50)


def test_one_of_several_arrays_must_be_named(tmp_path):
    np.savez(tmp_path / "s.npz", before=[1.0, 2, 3], after=[4.0, 5, 6])
    with pytest.raises(nv.BadInput, match="--variable"):
        nv.load_samples(tmp_path / "s.npz", THREE)
    assert nv.load_samples(tmp_path / "s.npz", THREE, variable="after").tolist() == [[4, 5, 6]]


def test_vectors_rows_and_columns_from_several_files_are_stacked(write):
    paths = [write("a.npy", [0.5, 2, 3]), write("b.npy", [[4, 5, 7], [7, 8, 1]]), write("c.txt", [1.5, 0.5, 2.5])]
    assert nv.load_samples(paths, THREE).tolist() == [[0.5, 2, 3], [4, 5, 7], [7, 8, 1], [1.5, 0.5, 2.5]]


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.ones(4), "the model has 3 features, but this file has 4"),
        (np.ones((2, 2, 3)), "is a vector, but it holds an array of shape"),
        (np.ones((0, 3)), "holds no samples"),
        (np.ones(3, complex), "not real numbers"),
        (np.array([[1, 2, 3], [1, np.nan, 3]]), "sample 2 has values that are missing"),
    ],
)
def test_an_array_that_does_not_fit_is_refused_with_its_file(write, array, reason):
    with pytest.raises(nv.BadInput, match=rf"s\.npy: .*{reason}"):
        nv.load_samples([write("s.npy", array)], THREE)


class Touch:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["objects.npy", "objects.npz", "pickle.npy", "pickle.pkl"])
def test_objects_are_refused_without_unpickling(tmp_path, name):
    path, objects = tmp_path / name, np.array([Touch(tmp_path / "ran")])
    if name.startswith("pickle"):
        path.write_bytes(pickle.dumps(objects))
    else:
        (np.save if name.endswith("npy") else np.savez)(path, objects)
    with pytest.raises(nv.BadInput, match="Python objects" if name.startswith("objects") else "be read"):
        nv.load_samples([path], THREE)
    assert not (tmp_path / "ran").exists()


def test_an_array_past_the_limit_is_refused_from_its_header_alone(tmp_path):
    with (tmp_path / "s.npy").open("wb") as file:
        npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)})
    with zipfile.ZipFile(tmp_path / "s.npz", "w") as archive:
        archive.write(tmp_path / "s.npy", "samples.npy")
    for name in ("s.npy", "s.npz"):
        with pytest.raises(nv.BadInput, match="too large: 1,000,000,000,000 values, and the limit is 268,435,456"):
            nv.load(tmp_path / name)


def test_files_past_the_limits_are_refused_singly_and_together(write, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_BYTES", 2000)
    monkeypatch.setattr(contents, "MAX_VALUES", 50)
    np.savez_compressed(tmp_path / "packed.npz", samples=np.zeros(3), other=np.zeros(1000))
    too_large = {
        "bytes": [[write("long.csv", "0.5," * 1000)], [tmp_path / "packed.npz"]],
        "values": [[write("tall.csv", "1,5,2\n" * 20)], [write(f"{name}.npy", np.ones((10, 3))) for name in "ab"]],
    }
    for unit, cases in too_large.items():
        for paths in cases:
            with pytest.raises(nv.BadInput, match=rf"too large: [\d,]+ {unit}"):
                nv.load_samples(paths, THREE)


@pytest.mark.parametrize("suffix", ["npz", "mat", "xlsx", "parquet", "edf", "vhdr", "fif", "hea", "nii.gz"])
def test_a_damaged_file_is_an_error_that_names_it(write, suffix):
    with pytest.raises(nv.BadInput, match=rf"broken\.{suffix}: it cannot be read"):
        nv.load(write(f"broken.{suffix}", b"\x01 this is no recording" * 20))


@pytest.mark.parametrize(
    ("name", "module", "library", "extra"),
    [
        ("a.edf", "electrodes", "mne", "eeg"),
        ("a.hea", "physionet", "wfdb", "ecg"),
        ("a.nii", "images", "nibabel", "fmri"),
        ("a.xlsx", "workbook", "openpyxl", "tables"),
    ],
)
def test_a_missing_extra_gives_the_install_command(write, monkeypatch, name, module, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"neural_vault.data.formats.{module}", raising=False)
    with pytest.raises(nv.BadInput, match=rf"needs {library}: pip install 'neural-vault\[{extra}\]'"):
        nv.load(write(name, "x"))
