from pathlib import Path

import pytest

import neural_vault as nv
from neural_vault.data.dataset import KINDS

CONFIGS = Path(__file__).parents[2] / "configs"


def test_the_default_file_states_the_defaults():
    assert nv.Config.load(CONFIGS / "default.toml") == nv.Config()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_file(kind):
    assert nv.Config.load(CONFIGS / f"{kind}.toml").kind == kind


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("latent_dims = 3", "unknown setting 'latent_dims'; did you mean 'latent_dim'"),
        ("latent_dim = 1", "latent_dim must be a whole number from 2"),
        ("latent_dim = 'wide'", "latent_dim must be .* or 'auto'"),
        ("seed = true", "seed must be"),
        ("steps = 2.5", "steps must be"),
        ("fmr = nan", "fmr must be"),
        ("kind = ['eeg']", "kind must be"),
        ("heads = 5", "heads"),
        ("seed =", "line 1"),
    ],
)
def test_a_bad_setting_is_named(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text + "\n")
    with pytest.raises(nv.BadInput, match=f"bad.toml: .*{message}"):
        nv.Config.load(tmp_path / "bad.toml")
