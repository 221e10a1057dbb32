"""Files written once and kept, so that no change can quietly alter what an existing gallery answers."""

import hmac
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.keys.store import Store

FROZEN = Path(__file__).parents[1] / "frozen" / "gallery"
VECTORS = json.loads((FROZEN / "vectors.json").read_text())
SECRET, PROBE, SCORES = bytes.fromhex(VECTORS["secret"]), VECTORS["probe"], VECTORS["scores"]


def test_the_good_gallery_gives_its_scores(tmp_path):
    gallery = nv.Gallery.open(shutil.copy(FROZEN / "good.gallery", tmp_path), SECRET)
    assert {name: gallery.verify(name, PROBE).score for name in gallery.names()} == pytest.approx(SCORES, abs=0.01)
    assert [candidate.name for candidate in gallery.identify(PROBE).candidates] == list(SCORES)[:5]


@pytest.mark.parametrize(("file", "message"), VECTORS["bad"].items())
def test_each_bad_gallery_is_refused_for_its_own_fault(tmp_path, file, message):
    with pytest.raises(nv.BadFile, match=message):
        nv.Gallery.open(shutil.copy(FROZEN / file, tmp_path), SECRET).identify(PROBE)


@pytest.mark.parametrize("name", SCORES)
def test_the_steps_in_the_format_page_give_the_same_score(tmp_path, name):
    store = Store.open(shutil.copy(FROZEN / "good.gallery", tmp_path), "gallery", SECRET)
    with store.reading() as rows:
        model, pages = nv.Model.from_bytes(rows.get("model", "")), json.loads(rows.get("state", ""))["pages"]
        span = next(2**n for n in range(33) if 2**n >= pages)
        number = int.from_bytes(hmac.digest(store.key, name.encode(), "sha256")[:4], "little") % span
        page = rows.get("page", str(number if number < pages else number - span // 2))
    (size,), width = struct.unpack_from("<I", page), model.latent_dim
    row = page[4 + size * (8 + 4 * width) :].decode().split("\n").index(name)
    (count,) = struct.unpack_from("<d", page, 4 + 8 * row)
    vector = struct.unpack_from(f"<{width}f", page, 4 + 8 * size + 4 * width * row)
    score = model.calibration.score(np.dot(vector, model.embed(PROBE)[0]), count, 1)
    assert pages == 3 and score == pytest.approx(SCORES[name], abs=0.01)
