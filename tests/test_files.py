import pytest

import neural_vault as nv
from neural_vault.files import replacing
from neural_vault.keys.secret import secret_path


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_model_replaces_a_model_but_no_store_or_secret(tmp_path, model):
    nv.Vault.create(tmp_path / "vault", model)
    nv.Gallery.create(tmp_path / "gallery", model)
    for path in (tmp_path / "vault", tmp_path / "gallery", secret_path("vault")):
        before = path.read_bytes()
        with pytest.raises(nv.BadInput, match="is left as it is"):
            model.save(path)
        assert path.read_bytes() == before
    for _ in range(2):
        model.save(tmp_path / "model")
