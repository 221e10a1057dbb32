import csv

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.scoring.intervals import eer_interval
from neural_vault.scoring.score_files import read_scores, write_bob_csv

HEADER = "probe_subject_id,bio_ref_subject_id,score\n"
SAME_SCORES = {
    "two columns": "1 0.9\n-1 0.25\n-1 nan\n",
    "labels as words": "genuine\t0.9\nImpostor\t0.25\nimpostor\t\n",
    "named, score first": "Score,Label\n0.9,1\n0.25,0\nNone,0\n",
    "four columns": "a a p1 0.9\nb a p1 0.25\nb c p2 nan\n",
    "five columns": "007 m 007 p1 0.9\n7 m 007 p1 0.25\n7 m NA p2 nan\n",
    "bob's CSV": HEADER + '"Ng, A","Ng, A",0.9\n"Ng, A",é,0.25\né,b,\n',
    "decimal commas": "1 0,9\n-1 0,25\n-1 NaN\n",
    "a spreadsheet": "\ufeffRun 3;;\r\nProbe Subject ID;BIO_REF_SUBJECT_ID;Score\r\na;a ;0,9\r\n;;\r\na;b;,25\r\nb;a;",
}


@pytest.fixture
def written(tmp_path):
    def write(text, name="scores.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", SAME_SCORES)
def test_every_form_gives_the_same_scores(written, form):
    comparisons = read_scores(written(SAME_SCORES[form]))
    assert [each.tolist() for each in comparisons.split()] == [[0.9], [0.25]]
    assert comparisons.figures()["failed_to_acquire"] == 1


@pytest.mark.parametrize("genuine", ["0.5\r\n2\r\n", "0,5\n2\n", "a b 0.5\nc d 2\n", "score,id\n0.5,7\n2,8\n"])
def test_a_pair_of_files_is_genuine_then_impostor(written, genuine):
    comparisons = read_scores(written(genuine, "genuine"), written("0.1\n", "impostor"))
    assert [each.tolist() for each in comparisons.split()] == [[0.5, 2], [0.1]]


def test_a_matrix_has_its_genuine_scores_on_the_diagonal(tmp_path):
    np.savez(tmp_path / "m.npz", scores=[[9, 1], [2, 8]], other=[0])
    assert [each.tolist() for each in read_scores(tmp_path / "m.npz").split()] == [[9, 8], [1, 2]]


@pytest.mark.parametrize("array", [np.zeros((2, 3)), np.array([{}], object)])
def test_other_arrays_are_refused(tmp_path, array):
    np.save(tmp_path / "m.npy", array)
    with pytest.raises(nv.BadInput, match=r"m\.npy"):
        read_scores(tmp_path / "m.npy")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no scores"),
        (HEADER, "no scores"),
        ("1,\n0,\n", "empty or NaN"),
        ("1 high\n-1 0.2\n1 0.3\n", "line 1.*high"),
        ("1 0.9\n\n2 0.2\n", "line 3: a label must be"),
        ("a a p 0.9\nb a p 0.1\nb a p q 0.2\n", "line 3: expected 4 columns"),
        (HEADER + "a,a,0.9\n,,0.1\n", "line 3: a person's name is empty"),
        ("0.9\n0.8\n", "file of genuine scores followed by"),
        ("1 0.9\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(written, text, cause):
    with pytest.raises(nv.BadInput, match=cause):
        read_scores(written(text)).figures()


def test_two_labelled_files_are_not_taken_for_a_pair(written):
    path = written(SAME_SCORES["four columns"])
    with pytest.raises(nv.BadInput, match="give it alone"):
        read_scores(path, path)


def test_names_that_differ_only_in_spelling_draw_a_warning(written, caplog):
    genuine, _ = read_scores(written(HEADER + "Zo\u00eb,Zoe\u0308,0.9\nana,Ana,0.8\n")).split()
    assert genuine.tolist() == [0.9] and "'ana', 'Ana'" in caplog.text


def test_written_scores_read_back_exactly_and_names_stay_text(tmp_path):
    path, scores = tmp_path / "scores.csv", [1 / 3, 1e-20, -2.5]
    write_bob_csv(path, [0, 1, 2], ["=1+1", "=1+1", 'a,"b'], ["=a", "b", "c"], ["=1+1", "'=1+1", "c"], scores)
    assert [each.tolist() for each in read_scores(path).split()] == [scores[:1], scores[1:]]
    with path.open(newline="") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)


def test_only_the_interval_by_people_covers_the_truth_when_people_differ():
    rng, true_eer, covered = np.random.default_rng(0), 15.87, []
    probes, references = np.indices((40, 10, 40)).reshape(3, -1)[[0, 2]]
    genuine = probes == references
    for _ in range(40):
        skill, attraction = rng.normal(0, 0.8, (2, 40))
        scores = np.where(genuine, 2 + skill[probes], attraction[references]) + rng.normal(0, 0.6, len(probes))
        intervals = [eer_interval(scores, genuine, people) for people in (np.array([probes, references]), None)]
        covered.append([low <= true_eer <= high for low, high in intervals])
    by_people, by_scores = np.mean(covered, axis=0)
    assert by_people >= 0.85 and by_scores < 0.7


def test_a_probe_scored_against_several_templates_counts_once_in_the_interval(written):
    rows = "".join(
        f"{claimed} {real} p{n} {int(claimed == real)}\n" for claimed in "abc" for real in "abc" for n in "12"
    )
    once, often = (read_scores(written(text)).figures()["eer_interval_percent"] for text in (rows, 10 * rows))
    assert once == often == pytest.approx((0, 100 - 100 * 0.025 ** (1 / 6)))


def test_a_few_perfect_scores_do_not_claim_a_perfect_matcher():
    low, high = eer_interval(np.arange(40.0), np.arange(40) >= 20)
    assert low == 0 and 10 < high < 20
