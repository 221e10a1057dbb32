import nibabel
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2

import neural_vault as nv
from neural_vault.data.dataset import Layout

REGIONS = ["PCC", "mPFC", "insula", "amygdala"]
NAMED = Layout("fmri", 4, tuple(REGIONS))


@pytest.fixture
def series(rng):
    """(30 volumes, 4 regions)"""
    return rng.standard_normal((30, 4), np.float32)


@pytest.mark.parametrize("name", ["s.1D", "s.tsv", "s.csv", "s.npy"])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_model_settles_which_axis_is_time(write, series, name, transposed):
    path = write(name, series.T if transposed else series)
    assert np.array_equal(nv.load_samples([path], Layout("fmri", 4)), [series])


@pytest.mark.parametrize("transposed", [False, True])
def test_a_header_settles_which_axis_is_time(write, series, transposed):
    frame = pd.DataFrame(series, columns=REGIONS)[REGIONS[::-1]]
    path = write("sub-01_timeseries.tsv", (frame.T if transposed else frame).to_csv(sep="\t"))
    data = nv.load(path.parent)
    assert (data.kind, data.channels) == ("fmri", tuple(REGIONS[::-1]))
    assert np.array_equal(data.samples, [series[:, ::-1]])
    assert np.array_equal(nv.load_samples([path], NAMED), [series])


def test_otherwise_the_error_names_the_option(write, series):
    folder = write("ana/s.csv", series.T).parents[1]
    with pytest.raises(nv.BadInput, match="say with --kind"):
        nv.load(folder)
    with pytest.raises(nv.BadInput, match="4 time steps of 30 regions or the reverse; say with --time-axis"):
        nv.load(folder, kind="fmri")
    assert np.array_equal(nv.load(folder, kind="fmri", time_axis="columns").samples, [series])
    with pytest.raises(nv.BadInput, match="--time-axis"):
        nv.load_samples([write("square.csv", series[:4])], NAMED)


@pytest.mark.parametrize(
    "top", ["", "# Mean of each region, made by AFNI\n", "#1 #2 #3 #4\n", "# a b c d\n", "11 12 21 22\n"]
)
def test_a_1d_file_is_an_fmri_series_below_any_comment_or_labels(write, series, top):
    path = write("ana/s.1D", series)
    path.write_text(top + path.read_text())
    data = nv.load(path.parents[1])
    assert data.kind == "fmri"
    assert np.array_equal(data.samples, [series])


def test_a_missing_region_is_named_or_counted(write, rng, series):
    with pytest.raises(nv.BadInput, match="lacks region 'amygdala'"):
        nv.load_samples([write("s.csv", pd.DataFrame(series[:, :3], columns=REGIONS[:3]).to_csv())], NAMED)
    for name in ("s.1D", "s.csv"):
        with pytest.raises(nv.BadInput, match=r"46.*47|47.*46"):
            nv.load_samples([write(name, rng.random((60, 46)))], Layout("fmri", 47))


def test_a_matrix_is_known_by_its_symmetry_and_ordered_by_name(write, series):
    matrix = pd.DataFrame(series, columns=REGIONS).corr().astype(np.float32)
    assert nv.load(write("cohort/ana/m.csv", matrix.to_numpy()).parents[1]).kind == "connectome"
    path = write("m.csv", matrix.iloc[[1, 0, 3, 2], [3, 1, 0, 2]].to_csv())
    assert np.array_equal(nv.load_samples([path], Layout("connectome", 4, tuple(REGIONS))), [matrix])
    assert np.array_equal(nv.load_samples([path], Layout("connectome", 3, tuple(REGIONS[1:]))), [matrix.iloc[1:, 1:]])


def test_cifti_parcel_files_keep_their_names_and_rate(tmp_path, series):
    vertices = [cifti2.BrainModelAxis.from_surface([index], 4, "CortexLeft") for index in range(4)]
    parcels = cifti2.ParcelsAxis.from_brain_models(list(zip(REGIONS, vertices, strict=True)))
    time = cifti2.SeriesAxis(0, 0.8, 30)
    cifti2.Cifti2Image(series, (time, parcels)).to_filename(tmp_path / "a.ptseries.nii")
    cifti2.Cifti2Image(series.T @ series, (parcels, parcels)).to_filename(tmp_path / "a.pconn.nii")
    cifti2.Cifti2Image(series[:, :1], (time, vertices[0])).to_filename(tmp_path / "a.dtseries.nii")
    data = nv.load(tmp_path / "a.ptseries.nii", unlabelled=True)
    assert data.layout == Layout("fmri", 4, tuple(REGIONS), 1.25)
    assert np.array_equal(data.samples, [series])
    assert nv.load(tmp_path / "a.pconn.nii", unlabelled=True).layout == Layout("connectome", 4, tuple(REGIONS))
    with pytest.raises(nv.BadInput, match="cifti-parcellate"):
        nv.load(tmp_path / "a.dtseries.nii")


def test_nifti_volumes_are_averaged_over_an_atlas_on_any_grid(tmp_path, rng):
    volumes, scan = rng.random((4, 2, 2, 6), np.float32), tmp_path / "sub-01_bold.nii.gz"
    image = nibabel.Nifti1Image(volumes, np.diag([2.0, 2, 2, 1]))
    image.header.set_zooms((2, 2, 2, 2.5))
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(scan)
    labels = np.repeat(np.int16([5, 5, 5, 5, 0, 0, 9, 9]), 16).reshape(8, 4, 4)
    mirrored = nibabel.affines.from_matvec(np.diag([-1.0, 1, 1]), [7, 0, 0])
    nibabel.Nifti1Image(labels[::-1], mirrored).to_filename(tmp_path / "atlas.nii")
    data = nv.load(tmp_path, atlas=tmp_path / "atlas.nii")
    assert data.layout == Layout("fmri", 2, ("5", "9"), 0.4)
    assert np.allclose(data.samples[0].T, [volumes[:2].mean((0, 1, 2)), volumes[3].mean((0, 1))])

    with pytest.raises(nv.BadInput, match="need --atlas"):
        nv.load(tmp_path)
    nibabel.Nifti1Image(labels, np.diag([2.0, 2, 2, 1])).to_filename(tmp_path / "atlas.nii")
    with pytest.raises(nv.BadInput, match="no voxel in atlas region '9'"):
        nv.load(tmp_path, atlas=tmp_path / "atlas.nii")


def test_named_rows_need_no_header(write, series):
    path = write("s.csv", pd.DataFrame(series, columns=REGIONS).T[::-1].to_csv(header=False))
    assert np.array_equal(nv.load_samples([path], NAMED), [series])
