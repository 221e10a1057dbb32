import mne
import numpy as np
import pybv
import pytest
import wfdb
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.data.conform import resample
from neural_vault.data.dataset import Layout
from neural_vault.data.names import match

NAMES = ["FC5", "Cz", "T7"]
EEG = Layout("eeg", 3, tuple(NAMES), 160.0)
ECG = Layout("ecg", 1, None, 250.0)


def assert_close(samples, expected):
    """Of one recording, away from its ends, to 1% of the test waves' amplitude."""
    assert samples.shape == (1, *expected.shape)
    assert np.abs(samples[0] - expected)[16:-16].max() < 0.2


@pytest.fixture
def write_wfdb(tmp_path):
    def save(values, names, unit="mV"):
        each = {"formats": ["16"] * len(names), "units": [unit] * len(names), "channel_names": names}
        wfdb.write_signals(tmp_path / "rec", values, fs=500, kind="physical", **each)
        return tmp_path / "rec.hea"

    return save


@pytest.mark.parametrize("suffix", ["edf", "bdf", "vhdr", "fif"])
def test_each_eeg_format_gives_microvolts(tmp_path, write_edf, waves, suffix):
    values, path = waves(3, 160), tmp_path / f"a_raw.{suffix}"
    if suffix == "vhdr":
        pybv.write_brainvision(data=values.T * 1e-6, sfreq=160, ch_names=NAMES, fname_base="a_raw", folder_out=tmp_path)
    elif suffix == "fif":
        mne.io.RawArray(values.T * 1e-6, mne.create_info(NAMES, 160, "eeg"), verbose="error").save(
            path, verbose="error"
        )
    else:
        write_edf(path.name, values, NAMES, 160)
    assert_close(nv.load_samples([path], EEG), values)


@pytest.mark.parametrize(("unit", "scale"), [("mV", 1e-3), ("V", 1e-6), ("nV", 1e3), ("uv", 1), ("MV", 1e-3)])
def test_the_unit_in_an_edf_header_is_converted(write_edf, waves, unit, scale):
    path = write_edf("a.edf", waves(3, 160) * scale, NAMES, 160, unit)
    assert_close(nv.load_samples([path], EEG), waves(3, 160))


def test_a_file_without_a_unit_takes_it_from_the_option(write, write_edf, waves):
    path = write_edf("a.edf", waves(3, 160), NAMES, 160, unit="")
    with pytest.raises(nv.BadInput, match="'FC5' states no unit of voltage; give one with --units"):
        nv.load_samples([path], EEG)
    assert_close(nv.load_samples([path], EEG, units="uV"), waves(3, 160))
    assert_close(nv.load_samples([write("a.npy", waves(3, 160) * 1e-6)], EEG, units="V"), waves(3, 160))


@pytest.mark.parametrize(
    "names",
    [["T7..", "Fc5.", "Cz.."], ["EEG T7", "EEG FC5", "EEG Cz"], ["t7", "fc5", "cz"], ["T3-REF", "FC5-REF", "CZ"]],
)
def test_channels_are_matched_by_name_in_any_order_and_spelling(write_edf, waves, names):
    clean = nv.load_samples([write_edf("clean.edf", waves(3, 160), NAMES, 160)], EEG)
    assert np.array_equal(nv.load_samples([write_edf("a.edf", waves(3, 160)[:, [2, 0, 1]], names, 160)], EEG), clean)


def test_names_that_differ_only_in_case_are_not_confused():
    assert match(["H.t", "H.T"], ["H.T", "H.t"]) == {0: 1, 1: 0}
    assert match(["H.t", "H.T"], ["h.t"]) == {}


def test_a_missing_channel_is_named(write_edf, waves):
    with pytest.raises(nv.BadInput, match=r"a\.edf: it lacks channel 'Cz'"):
        nv.load_samples([write_edf("a.edf", waves(3, 160), ["FC5", "Pz", "T7"], 160)], EEG)


def test_channels_that_are_not_eeg_are_left_out(write_edf, waves, said):
    path = write_edf("ana/a.edf", waves(7, 160), ["EEG Cz", "ECG ECG", "Status", "EEG A2-A1", "A1", "VEOG", "EKG"], 160)
    data = nv.load(path.parents[1])
    assert (data.kind, data.channels) == ("eeg", ("EEG Cz", "A1"))
    assert "left out 'ECG ECG', 'Status', 'EEG A2-A1', 'VEOG', 'EKG' (not EEG)" in said()
    assert nv.load(path.parents[1], kind="ecg").channels == ("ECG ECG", "EKG")
    assert nv.load(path.parents[1], channels=["a1", "cz"]).channels == ("A1", "EEG Cz")
    assert nv.load(path.parents[1], ignore="A1").channels == ("EEG Cz",)


@pytest.mark.parametrize("rate", [128, 500])
def test_another_rate_is_resampled(write_edf, waves, said, rate):
    assert_close(nv.load_samples([write_edf("a.edf", waves(3, rate), NAMES, rate)], EEG), waves(3, 160))
    assert f"resampled from {rate} Hz" in said()


def test_a_rate_that_loses_the_band_is_an_error_with_both_rates(write_edf, waves):
    with pytest.raises(nv.BadInput, match="recorded at 64 Hz and the model at 160 Hz"):
        nv.load_samples([write_edf("a.edf", waves(3, 64), NAMES, 64)], EEG)


@given(st.integers(100, 600), st.integers(100, 600), st.floats(-1e3, 1e3))
def test_resampling_keeps_offset_drift_and_slow_waves_and_drops_what_would_alias(old, new, offset):
    def signal(rate):
        time = np.arange(2 * rate)[:, None] / rate
        return offset + 5 * time + np.sin(2 * np.pi * 7 * time)

    hum = np.sin(2 * np.pi * 0.49 * np.arange(2 * old))[:, None] * (new < 0.8 * old)
    assert np.abs(resample(signal(old) + hum, new / old) - signal(new))[new // 4 : -new // 4].max() < 0.02


def test_a_file_without_a_rate_takes_the_option_or_else_the_models(write, write_edf, waves, said):
    assert_close(nv.load_samples([write("a.npy", waves(3, 320))], EEG, sample_rate=320), waves(3, 160))
    assert_close(nv.load_samples([write("ana/a.npy", waves(3, 160))], EEG), waves(3, 160))
    assert "the model's is assumed" in said()
    with pytest.raises(nv.BadInput, match="give it with --sample-rate"):
        nv.load(write("ana/a.npy", waves(3, 160)).parents[1], kind="eeg")
    with pytest.raises(nv.BadInput, match="recorded at 160 Hz, but --sample-rate is 128"):
        nv.load_samples([write_edf("a.edf", waves(3, 160), NAMES, 160)], EEG, sample_rate=128)


def test_start_and_stop_take_a_part_of_a_recording(write_edf, rng):
    values = 20 * rng.standard_normal((640, 3))
    path = write_edf("a.edf", values, NAMES, 160)
    assert_close(nv.load_samples([path], EEG, stop=1.5), values[:240])
    assert_close(nv.load_samples([path], EEG, start=1.5, stop=99), values[240:])
    with pytest.raises(nv.BadInput, match="it ends at 4 s"):
        nv.load_samples([path], EEG, start=4)
    with pytest.raises(nv.BadInput, match="--start must come first"):
        nv.load_samples([path], EEG, start=2, stop=1)


def test_the_filtered_copy_of_a_lead_is_used_unless_another_is_chosen(write_wfdb, waves, said):
    path = write_wfdb(waves(2, 500), ["ECG I", "ECG I filtered"])
    assert_close(nv.load_samples([path], ECG), waves(2, 250)[:, 1:])
    assert "left out 'ECG I' (its filtered copy is used)" in said()
    for layout in (ECG, Layout("ecg", 1, ("ECG I filtered",), 250.0)):
        assert_close(nv.load_samples([path], layout, channels=["ECG I"]), waves(1, 250))


def test_one_of_several_leads_must_be_chosen(write_wfdb, waves):
    path = write_wfdb(waves(2, 500) * 1000, ["MLII", "V5"], "uV")
    with pytest.raises(nv.BadInput, match=r"has 1 channel, but this file has 2 \('MLII', 'V5'\).*--channels"):
        nv.load_samples([path], ECG)
    assert_close(nv.load_samples([path], ECG, channels="v5"), waves(2, 250)[:, 1:])
    assert_close(nv.load_samples([path], Layout("ecg", 1, ("I",), 250.0), channels="MLII"), waves(1, 250))


def test_a_record_is_read_once_whichever_of_its_files_are_named(write_wfdb, waves):
    path = write_wfdb(waves(1, 500), ["II"])
    assert_close(nv.load_samples([path.with_suffix(".dat"), path, path.with_suffix("")], ECG), waves(1, 250))
