"""Settings for training and benchmarking, and the TOML files that hold them."""

import difflib
import tomllib
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from neural_vault.data.dataset import KINDS
from neural_vault.errors import BadInput
from neural_vault.files import StrPath

MAX_WIDTH = 32_768  # the widest embedding, and so the cap of latent_dim="auto"


def _setting(default: Any, low: float | None = None, high: float | None = None, *, words: tuple = ()) -> Any:
    """A number from `low` to `high` (whole if `low` is an int), or one of `words`."""
    return field(default=default, metadata={"low": low, "high": high, "words": words})


@dataclass(frozen=True, kw_only=True)
class Config:
    """Every setting. The files in `configs/` explain each one."""

    kind: str | None = _setting(None, words=(None, *KINDS))
    latent_dim: int | str = _setting(40, 2, MAX_WIDTH, words=("auto",))
    seed: int = _setting(42, 0, 2**32 - 1)
    protocol: str = _setting("unseen", words=("unseen", "seen"))
    recipe: str = _setting("network", words=("network", "linear", "front_end", "reference"))
    window: int | None = _setting(None, 2, 10**7, words=(None,))
    device: str = _setting("auto", words=("auto", "cpu", "cuda"))

    # The default network.
    steps: int = _setting(600, 1, 10**6)
    learning_rate: float = _setting(6e-4, 1e-7, 1.0)

    # The reference recipe.
    epochs: int = _setting(100, 1, 10**5)
    d_model: int = _setting(128, 4, 4096)
    layers: int = _setting(2, 1, 48)
    heads: int = _setting(4, 1, 64)
    margin: float = _setting(0.5, 0.0, 2.0)

    # The benchmark.
    episodes: int = _setting(40, 1, 10**5)
    n_way: int = _setting(5, 2, 10**4)
    n_shot: int = _setting(4, 1, 10**4)
    n_query: int = _setting(4, 1, 10**4)
    folds: int = _setting(4, 2, 100)
    draws: int = _setting(10, 1, 1000)
    resamples: int = _setting(200, 20, 10**5)
    fmr: float = _setting(1e-4, 1e-9, 1e-2)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            low, high, words = (setting.metadata[key] for key in ("low", "high", "words"))
            allowed = [repr(word) for word in words if word is not None]
            if low is not None:
                whole = isinstance(low, int)
                if isinstance(value, Integral if whole else Real) and type(value) is not bool and low <= value <= high:
                    object.__setattr__(self, setting.name, type(low)(value))  # NumPy's numbers do not go into JSON
                    continue
                allowed.insert(0, f"a {'whole ' * whole}number from {low} to {high}")
            if value not in words:
                raise BadInput(f"{setting.name} must be {' or '.join(allowed)}, not {value!r}")
        if self.d_model % (2 * self.heads):
            raise BadInput(f"d_model ({self.d_model}) must be a multiple of twice heads ({self.heads})")

    @property
    def raw(self) -> bool:
        """Whether windows go to the network as they are, with no front end."""
        return self.recipe == "reference"

    @classmethod
    def load(cls, path: StrPath) -> "Config":
        """Read a TOML file. Settings that it leaves out keep their defaults."""
        known = [setting.name for setting in fields(cls)]
        try:
            settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            for name in settings:
                if name not in known:
                    close = difflib.get_close_matches(name, known, 1)
                    raise BadInput(f"unknown setting {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
            return cls(**settings)
        except ValueError as error:
            raise BadInput(f"{path}: {error}") from error
