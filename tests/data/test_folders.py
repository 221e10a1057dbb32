import subprocess
import sys

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.cli.inputs import Reading
from neural_vault.data.dataset import Layout


@pytest.fixture
def tree(write, tmp_path):
    """Write a vector at each name; its first value is the name's place in the list."""

    def make(*names):
        for place, name in enumerate(names):
            write(name, np.array([[place + 0.5, 0.25]]))
        return tmp_path

    return make


def labelled(data):
    sessions = [None] * len(data) if data.sessions is None else data.sessions.tolist()
    return list(zip(data.people.tolist(), sessions, data.samples[:, 0].astype(int).tolist(), strict=True))


def test_each_folder_is_a_person_and_each_file_a_session(tree, said):
    root = tree("007/r1.npy", "007/r2.csv", "7/r1.npy", "7/notes.txt", "7/._r1.npy", "ages.csv", "empty/photo.png")
    assert labelled(nv.load(root)) == [("007", "r1", 0), ("007", "r2", 1), ("7", "r1", 2)]
    assert "2 people, 2 sessions, 3 samples of 2 features" in said()
    assert "no recording in 'empty'; left out '7/notes.txt', 'ages.csv'" in said()


def test_a_folder_within_a_persons_is_a_session(tree):
    data = nv.load(tree("=1+1/may/a.npy", "=1+1/may/b.npy", "a b/june/a.npy"))
    assert labelled(data) == [("=1+1", "may", 0), ("=1+1", "may", 1), ("a b", "june", 2)]


def test_one_file_for_each_person_says_nothing_of_sessions(tree):
    assert nv.load(tree("ana/x.npy", "bo/y.npy")).sessions is None


def test_bids_names_give_people_and_sessions(tree):
    root = tree(
        "sub-01/ses-a/func/sub-01_ses-a_run-1_x.tsv",
        "sub-01/ses-b/func/sub-01_ses-b_run-1_x.tsv",
        "sub-02/func/sub-02_run-1_x.tsv",
        "sub-02/func/sub-02_run-1_events.tsv",
        "sub-02/func/sub-02_desc-confounds_timeseries.tsv",
        "sub-02/anat/sub-02_T1w.nii",
        "derivatives/sub-02/func/sub-02_x.tsv",
        "participants.tsv",
    )
    assert labelled(nv.load(root)) == [("01", "a", 0), ("01", "b", 1), ("02", "run-1_x", 2)]


def test_bids_names_suffice_in_a_flat_folder(tree):
    assert labelled(nv.load(tree("sub-1_ses-2.npy", "sub-3_ses-4.npy"))) == [("1", "2", 0), ("3", "4", 1)]


def test_folders_that_cut_across_bids_names_are_refused(tree):
    with pytest.raises(nv.BadInput, match="disagree on who is who"):
        nv.load(tree("day1/sub-1.npy", "day1/sub-2.npy", "day2/sub-1.npy", "day2/sub-2.npy"))


def test_a_manifest_lists_files_relative_to_itself(tree, write):
    tree("raw/a.npy", "raw/b.npy", "lists/c.npy")
    rows = "Path;Who;Session;age\n../raw/a.npy;NA;2;31\n..\\raw\\b.npy;NA;1;31\nc.npy;../x;1;58\n"
    assert labelled(nv.load(write("lists/m.csv", rows), person="who")) == [
        ("NA", "2", 0),
        ("NA", "1", 1),
        ("../x", "1", 2),
    ]


def test_files_of_one_name_are_still_different_sessions(tree, write):
    tree("d1/a.npy", "d2/a.npy")
    assert len(set(nv.load(write("m.csv", "file,subject\nd1/a.npy,ana\nd2/a.npy,ana\n")).sessions)) == 2


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("a.npy,ana\ngone.npy,bo", r"gone\.npy: there is no such file"),
        ("a.npy,ana\n./a.npy,bo", "row 3, column 'path': './a.npy' is also listed in row 2"),
        ("a.npy,ana\n,bo", "row 3, column 'path': the cell is empty"),
        ("m.csv,ana", "it is a manifest"),
        ("both.csv,ana", "filed under 'ana', but names several people"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(tree, write, rows, reason):
    tree("a.npy")
    write("both.csv", "person,a,b\nana,0.5,1\nbo,1.5,3\n")
    with pytest.raises(nv.BadInput, match=reason):
        nv.load(write("m.csv", f"path,person\n{rows}\n"))


def test_a_table_of_features_may_say_which_file_each_row_came_from(write):
    data = nv.load(write("t.csv", "file,person,a,b\n1.jpg,ana,0.5,1.5\n2.jpg,bo,2.5,3.5\n"))
    assert data.samples.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_recordings_share_the_first_files_channels_and_the_lowest_rate(tmp_path, write_edf, waves):
    write_edf("ana/a.edf", waves(2, 256), ["Cz", "Pz"], 256)
    write_edf("bo/a.edf", waves(3, 128)[:, ::-1], ["Oz", "PZ", "CZ"], 128)
    data = nv.load(tmp_path)
    assert data.layout == Layout("eeg", 2, ("Cz", "Pz"), 128)
    assert np.abs(data.samples - waves(2, 128))[:, 16:-16].max() < 0.2
    write_edf("cy/a.edf", waves(1, 128), ["Cz"], 128)
    with pytest.raises(nv.BadInput, match=r"cy.a\.edf: it lacks channel 'Pz'"):
        nv.load(tmp_path)


def test_command_line_lists_take_commas_and_repeats(tree):
    root = tree("a/1.npy", "b/1.npy", "c/1.npy", "d, e/1.npy", "f/1.npy")
    assert Reading(without=["a, b", '"d, e"']).dataset(root).people.tolist() == ["c", "f"]


def test_unlabelled_samples_are_labelled_with_their_file(tree):
    root = tree("x.npy", "cohort/ana/1.npy")
    data = Reading().anything([root / "x.npy", root / "cohort"], Layout("features", 2))
    assert data.people.tolist() == [str(root / "x.npy"), "ana"]


def test_reading_samples_imports_no_heavy_library(write, write_edf, waves):
    paths = [
        write("a.csv", waves(1, 256)),
        write("a.npy", waves(1, 256)),
        write_edf("a.edf", waves(1, 256), ["Cz"], 256),
    ]
    script = (
        "import sys, neural_vault as nv; from neural_vault.data.dataset import Layout;"
        "nv.load_samples(sys.argv[1:], Layout('eeg', 1, None, 128), sample_rate=256);"
        "print(*{'torch', 'sklearn', 'scipy.signal', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split() == []


def test_many_numbers_beside_paths_of_recordings_are_ambiguous(tree, write):
    tree("a.npy")
    path = write("t.csv", "path,person,a,b,c,d,e,f,g,h\na.npy,ana" + ",0.5" * 8)
    with pytest.raises(nv.BadInput, match="use the numbers with --ignore path"):
        nv.load(path)
    assert nv.load(path, ignore="path").samples.shape == (1, 8)


@pytest.mark.parametrize(
    ("first", "second", "pattern"),
    [
        ("sub-1/sub-1_space-MNI_timeseries.tsv", "sub-1/sub-1_space-T1w_timeseries.tsv", "*space-MNI*"),
        ("sub-1/sub-1_seg-A_stat-mean_timeseries.tsv", "sub-1/sub-1_seg-B_stat-mean_timeseries.tsv", "*seg-A*"),
        ("aal/sub-1/ses-1/sub-1_ses-1.tsv", "cc200/sub-1/ses-1/sub-1_ses-1.tsv", "aal/*"),
        ("ana/rest.npy", "ana/rest.csv", "*.npy"),
    ],
)
def test_one_recording_in_two_forms_is_refused_until_a_pattern_picks_one(tree, first, second, pattern):
    root = tree(first, second)
    with pytest.raises(nv.BadInput, match=r"one recording in two forms.*--pattern"):
        nv.load(root, kind="features")
    assert nv.load(root, kind="features", pattern=pattern).samples.tolist() == [[0.5, 0.25]]
    with pytest.raises(nv.BadInput, match="matches --pattern"):
        nv.load(root, pattern="*.edf")


def test_other_runs_tasks_and_days_are_no_copies(tree):
    names = "sub-1_run-1.npy", "sub-1_run-2.npy", "sub-1_task-x.npy", "sub-1.am.npy", "sub-1.pm.npy", "may/sub-1.am.npy"
    assert len(nv.load(tree(*(f"sub-1/{name}" for name in names)))) == len(names)


def test_a_pipelines_output_gives_one_sample_for_each_run(write, rng, tmp_path):
    for run in ("_run-1", "_run-2", ""):  # the last is the other two, joined
        stem, series = f"sub-1/func/sub-1{run}_space-MNI_seg-A", rng.normal(size=(30, 4))
        write(f"{stem}_stat-mean_timeseries.tsv", series)
        write(f"{stem}_stat-pearsoncorrelation_relmat.tsv", np.corrcoef(series.T))
        write(f"{stem}_stat-coverage_bold.tsv", np.ones(4))
        write(f"sub-1/func/sub-1{run}_design.tsv", series[:, :2])
    assert nv.load(tmp_path, time_axis="rows").samples.shape == (2, 30, 4)
    assert nv.load(tmp_path, kind="connectome").samples.shape == (2, 4, 4)
