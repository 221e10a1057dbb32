import numpy as np
import pytest

import neural_vault as nv

NAMES = ["FC5", "Cz", "Pz", "Oz"]


def brain(person, rate, seconds, rng):
    """Synthetic EEG in microvolts: noise under a smooth spectrum of the person's own in each channel, up to 50 Hz."""
    hertz = np.fft.rfftfreq(rate * seconds, 1 / rate)
    knots = np.random.default_rng(person).standard_normal((len(NAMES), 11))
    gains = np.exp([np.interp(hertz, np.arange(0, 51, 5), row, right=-9) for row in knots])
    noise = rng.standard_normal((2, *gains.shape))
    return np.fft.irfft(gains * (noise[0] + 1j * noise[1])).T * rate * np.sqrt(seconds)


def test_a_folder_of_edf_files_gives_a_model_whose_keys_come_back_from_other_equipment(tmp_path, write_edf, rng):
    for person in range(40):
        for visit in (1, 2):
            write_edf(f"cohort/p{person}/visit{visit}.edf", brain(person, 160, 10, rng), NAMES, 160)
    model = nv.train(nv.load(tmp_path / "cohort"), nv.Config(recipe="linear"))
    vault = nv.Vault.create(tmp_path / "vault", model, fmr=1e-3)

    long = write_edf("long.edf", brain(100, 160, 40, rng), NAMES, 160)
    key = vault.enroll("ana", nv.load_samples(long, model.layout, stop=20))
    assert vault.key("ana", nv.load_samples(long, model.layout, start=20)) == key

    def elsewhere(person):
        millivolts = brain(person, 128, 20, rng)[:, [3, 0, 0, 2, 1]] / 1000
        path = write_edf("other.edf", millivolts, ["EEG OZ", "Fc5.", "ECG", "pz", "Cz.."], 128, "mV")
        return nv.load_samples(path, model.layout)

    assert vault.key("ana", elsewhere(100)) == key
    with pytest.raises(nv.NoMatch):
        vault.key("ana", elsewhere(101))
