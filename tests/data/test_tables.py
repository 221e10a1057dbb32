import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.data.dataset import Layout
from neural_vault.data.tables import LONG_WIDTH, spreadsheet_text

CLEAN = "person,session,a,b,c\nana,1,0.5,-1.25,3\nana,2,0.75,2.5,1\nbo,1,1.5,0.125,7\nbo,2,-2.5,4.5,2\n"
VALUES = [[0.5, -1.25, 3], [0.75, 2.5, 1], [1.5, 0.125, 7], [-2.5, 4.5, 2]]
ABC = Layout("features", 3, ("a", "b", "c"))
overwriting = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def assert_clean(data):
    assert data.samples.tolist() == VALUES
    assert data.people.tolist() == ["ana", "ana", "bo", "bo"]
    assert data.sessions.tolist() == ["1", "2", "1", "2"]


def test_the_example_loads_and_says_what_was_understood(example, said):
    data = nv.load(example)
    assert (data.samples.shape, data.kind, data.sessions) == ((400, 128), "features", None)
    assert said() == f"Read {example}: 40 people, 400 samples of 128 features; person from column 'person'."


SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": as_csv([cell.replace(".", ",") for cell in line.split(",")] for line in CLEAN.split()),
    "tabs": CLEAN.replace(",", "\t"),
    "blanks": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Typing study, 2nd wave\n\n" + CLEAN,
    "padded metadata": "Subject,all,,,\nRate,250,,,\n,,,,\n" + CLEAN,
    "group names": "who,,measures,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nbo,1", "\n\n  \n,,,,\nbo,1") + ",,,,\n,,,,\n",
    "capitals": CLEAN.replace("person,session", "PERSON, Session "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "all quoted": as_csv([line.split(",") for line in CLEAN.split()], quoting=csv.QUOTE_ALL),
    "typographic minus": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(write, form):
    assert_clean(nv.load(write("t.CSV", SAVED_AS[form])))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_pandas_table_reads_without_its_index(tmp_path, suffix):
    frame, path = pd.read_csv(io.StringIO(CLEAN)).set_axis([7, 3, 90, 11]), tmp_path / f"t.{suffix}"
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path)
    assert_clean(nv.load(path))


def test_a_workbook_is_read_from_the_sheet_that_holds_a_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Recorded in spring"])
    sheet = book.create_sheet("data")
    for row in [["person", "a"], [7, 0.5], [7, 1.5]]:
        sheet.append(row)
    sheet["A2"].number_format = "000"
    book.save(path)
    assert nv.load(path).people.tolist() == ["007", "7"]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(nv.BadInput, match="each hold a table; choose one with --variable"):
        nv.load(path)
    assert nv.load(path, variable="data").samples.tolist() == [[0.5], [1.5]]


def test_ids_stay_text_and_distinct(write):
    ids = ["007", "7", "7.0", "NA", "nan", "Zoë", "Zoe", "a|b", "../x", "=1+1"]
    assert nv.load(write("t.csv", as_csv([["person", "a"], *([name, 0.5] for name in ids)]))).people.tolist() == ids


def test_one_name_is_one_person_however_its_accents_and_spaces_were_typed(write):
    table = "person,a\nZo\u00eb B,0.5\nZoe\u0308\u00a0B ,1.5\n"
    assert set(nv.load(write("t.csv", table)).people) == {"Zo\u00eb B"}


@overwriting
@given(st.text("'=+-@a1,\"|./; ", min_size=1).map(str.strip).filter(bool))
def test_a_name_made_safe_for_spreadsheets_is_read_back(write, name):
    cell = spreadsheet_text(name)
    assert cell[0] not in "=+-@"
    assert nv.load(write("t.csv", as_csv([["person", "a"], [cell, 0.5]]))).people.tolist() == [name]


@overwriting
@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6, width=32)] * 3), min_size=1, max_size=3),
    st.permutations(range(3)),
    st.sampled_from(",;\t"),
)
def test_columns_are_matched_by_name_in_any_order(write, rows, order, separator):
    table = [[row[column] for column in order] for row in [("A", "b", "c"), *rows]]
    samples = nv.load_samples([write("t.csv", as_csv(table, delimiter=separator))], ABC)
    assert np.array_equal(samples, np.float32(rows))


@overwriting
@given(st.text('ab1.,;"\n\t -#', max_size=40), st.sampled_from(["", "person,a,b\n", "path,person\n"]))
def test_any_text_is_read_or_refused_with_a_reason(write, body, header):
    try:
        assert np.isfinite(nv.load(write("t.csv", header + body), unlabelled=True, kind="features").samples).all()
    except nv.BadInput as error:
        assert "cannot be read as" not in str(error)


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "1e60", "n/a", "#DIV/0!", "about 3", "(1.5)", "1_0"])
@pytest.mark.parametrize(("old", "row"), [("-1.25", 2), ("0.125", 4)])
def test_a_bad_cell_is_an_error_with_file_row_and_column(write, cell, old, row):
    with pytest.raises(nv.BadInput, match=rf"t\.csv: row {row}, column 'b': "):
        nv.load(write("t.csv", CLEAN.replace(old, cell)))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_missing_value_is_an_error_in_typed_tables_too(tmp_path, suffix):
    frame, path = pd.DataFrame({"person": ["a", "b"], "x": [0.5, None], "y": [1.5, 2.5]}), tmp_path / f"t.{suffix}"
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    with pytest.raises(nv.BadInput, match=r"row \d, column 'x': the cell is empty"):
        nv.load(path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "it is empty"),
        ("person,a,b\n", "no rows of data"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("ana", "Zoë").encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("bo,1", ",1"), "row 4, column 'person': the cell is empty"),
        (CLEAN.replace("bo,1", '"bo,1'), "quote is misplaced or never closed"),
        (CLEAN + "bo,3,1,2,3,4\n", "row 6 has 6 cells"),
        (CLEAN + "Exported on Monday\n", "row 6 holds only 'Exported on Monday'"),
        (CLEAN + "Total,,0.25,5.875,13\n", "row of totals"),
        (CLEAN.replace(",c", ",a"), "more than one column is named 'a'"),
        (CLEAN.replace(",b,", ",,"), "column 4 has numbers but no name"),
        (CLEAN.replace("person", "who"), "name the column with --person"),
        ("subject,user,a\nx,y,0.5\n", "'subject', 'user' could each be the person"),
        ("person;a\nana;1,234\nbo;12,345\n", "row 2, column 'a': the comma in '1,234' may mark decimals or thousands"),
        ("person;a\nana;1,5\nbo;1.234\n", "other numbers have a point"),
        ("person,a,b\nana,0.5,12 ms\nbo,1.5,14 ms\n", "'12 ms' is not a finite number"),
    ],
)
def test_an_unusable_or_ambiguous_table_is_refused_with_the_cause(write, content, reason):
    with pytest.raises(nv.BadInput, match=reason):
        nv.load(write("t.csv", content))


def test_options_name_the_label_columns_and_those_to_leave_out(write, said):
    lines = CLEAN.replace("person,session", "who,day").split()
    path = write("t.csv", "\n".join(f"{line},{age}" for line, age in zip(lines, ["age", 31, 31, "", 58], strict=True)))
    assert_clean(nv.load(path, person="Who", session="day", ignore=["age"]))
    assert "person from column 'who'; session from column 'day'; left out 'age' (as asked)" in said()
    with pytest.raises(nv.BadInput, match="--ignore names 'aeg'"):
        nv.load(path, person="who", ignore=["age", "aeg"])
    with pytest.raises(nv.BadInput, match="no column 'whom'"):
        nv.load(path, person="whom")


def test_a_table_without_a_header_names_its_person_column_by_number(write):
    data = nv.load(write("t.csv", "12,0.5,1.5\n12,2.5,3.5\n"), person="1")
    assert (data.people.tolist(), data.samples.shape) == (["12", "12"], (2, 2))


@pytest.mark.parametrize(
    "counter",
    [
        np.arange(24),
        np.arange(24) % 6 + 1,
        np.arange(24) % 2,
        np.arange(24) * 7 % 24,
        np.cumsum(np.arange(24) % 3 + 1),
        (np.arange(24) * 5) % 6,
    ],
    ids=["rows", "per person", "pairs", "shuffled", "with gaps", "shuffled per person"],
)
def test_a_counter_of_any_name_is_left_out_and_reported(write, said, rng, counter):
    people, counts = np.repeat(list("wxyz"), 6), rng.integers(0, 9, 24)
    table = pd.DataFrame({"person": people, "n": counter, "a": rng.random(24), "taps": counts})
    assert nv.load(write("t.csv", table.to_csv(index=False))).channels == ("a", "taps")
    assert "left out 'n' (counters)" in said()


def test_named_counters_and_words_are_left_out_and_reported(write, said):
    header = "subject,rep,notes,mood,on,photo,t,H.e\n"
    table = header + "s2,9,,,01.02.2024,1.png,0.1,0.2\ns2,4,,tired,02.02.2024,2.png,0.3,0.4\n"
    assert nv.load(write("t.csv", table)).channels == ("t", "H.e")
    assert "left out 'rep', 'notes', 'mood', 'on', 'photo'" in said()


def test_columns_numbered_by_pandas_are_a_header_and_no_sample(write, rng):
    values = rng.random((2, 3), np.float32)
    assert np.array_equal(nv.load_samples(write("t.csv", pd.DataFrame(values).to_csv()), ABC), values)


def test_a_missing_feature_is_named_and_a_spare_one_is_left_out(write, said):
    with pytest.raises(nv.BadInput, match="lacks feature 'b'"):
        nv.load_samples([write("t.csv", "a,c\n0.5,1.5\n")], ABC)
    assert nv.load_samples([write("t.csv", "a,z,b,c\n0.5,,1.5,2.5\n")], ABC).tolist() == [[0.5, 1.5, 2.5]]
    assert "left out 'z'" in said()


def test_samples_of_several_people_need_one_to_be_picked(write):
    path = write("t.csv", CLEAN)
    with pytest.raises(nv.BadInput, match=r"names 2 people \('ana', 'bo'\); pick one with --only"):
        nv.load_samples([path], ABC)
    assert nv.load_samples([path], ABC, only="bo").tolist() == VALUES[2:]
    assert nv.load_samples([path], ABC, only="bo", only_session=2).tolist() == VALUES[3:]
    with pytest.raises(nv.BadInput, match="--only names 'cy'"):
        nv.load_samples([path], ABC, only="cy")


@pytest.mark.parametrize(
    ("width", "timesteps"),
    [
        (LONG_WIDTH, np.repeat([0, 1, 0], LONG_WIDTH)),
        (LONG_WIDTH, np.zeros(3 * LONG_WIDTH, int)),
        (LONG_WIDTH, np.arange(3 * LONG_WIDTH)),
        (5, np.repeat([0, 1, 0], 5)),
    ],
)
def test_the_long_form_is_folded_into_samples(write, rng, width, timesteps):
    values = rng.random((3, width), np.float32)
    columns = {"video": np.repeat([1, 1, 2], width), "timestep": timesteps, "prediction": values.ravel()}
    text = pd.DataFrame(columns).to_csv(index=width == 5)
    data = nv.load(write("t.csv", text))
    assert np.array_equal(data.samples, values)
    assert data.people.tolist() == ["1", "1", "2"]
    with pytest.raises(nv.BadInput, match=f"{width - 1:,} rows follow, but a sample takes {width:,}"):
        nv.load(write("t.csv", text[: text.rstrip().rfind("\n")]))


def test_a_table_of_time_steps_is_cut_into_recordings_at_its_clock_rate(write, waves):
    steps = pd.DataFrame(waves(2, 128, 1), columns=["Cz", "ECG"]).assign(time=np.arange(128) / 128).round(4)
    table = pd.concat([steps.assign(person=name) for name in ("ana", "ana", "bo")])
    data = nv.load(write("t.csv", table.to_csv(index=False)), kind="eeg")
    assert (data.samples.shape, data.sample_rate, data.channels) == ((3, 128, 1), 128, ("Cz",))
    assert data.people.tolist() == ["ana", "ana", "bo"]
    with pytest.raises(nv.BadInput, match="time does not run forwards in column 'time'"):
        nv.load(write("t.csv", table[::-1].to_csv(index=False)), kind="eeg")


def test_a_parquet_column_of_lists_gives_a_feature_for_each_place(tmp_path):
    pd.DataFrame({"person": list("wxyz"), "face": VALUES}).to_parquet(tmp_path / "t.parquet")
    assert nv.load(tmp_path / "t.parquet").samples.tolist() == VALUES
    pd.DataFrame({"person": list("wx"), "face": [[0.5, 1.5], None]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(nv.BadInput, match="row 2, column 'face'"):
        nv.load(tmp_path / "t.parquet")


def test_a_column_that_is_fixed_for_each_person_is_left_out_unless_asked_for(write, rng, said):
    columns = {"person": np.repeat(list("wxyz"), 3), "mrn": np.repeat([31, 58, 24, 31], 3), "a": rng.random(12), "b": 0}
    path = write("t.csv", pd.DataFrame(columns).to_csv(index=False))
    data = nv.load(path)
    assert data.channels == ("a", "b") and "left out 'mrn' (never varies within a person" in said()
    assert nv.load_samples(path, data.layout, only="w").tolist() == data.samples[:3].tolist()
    assert nv.load(path, channels=["mrn", "a"]).channels == ("mrn", "a")


def test_a_fixed_column_is_found_across_the_files_of_a_folder(write, rng, tmp_path):
    for code, person in enumerate("wxyz"):
        write(f"{person}/t.csv", pd.DataFrame({"code": 7.5 * code, "a": rng.random(3)}).to_csv(index=False))
    assert nv.load(tmp_path, kind="features").channels == ("a",)


def test_a_day_is_a_session_and_an_age_is_no_feature(write):
    data = nv.load(write("t.csv", "subject,day,age,a\n1,1,30.1,0.5\n1,2,30.2,0.7\n"))
    assert (data.channels, data.sessions.tolist()) == (("a",), ["1", "2"])
