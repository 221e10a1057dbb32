"""Neural Vault: a 256-bit key from a few recordings of a person, and the same key from a new one."""

from importlib import import_module
from typing import Any

# Names are imported on first use, so that light commands never pay for PyTorch.
_EXPORTS = {
    "errors": ["BadFile", "BadInput", "BadSample", "BadSecret", "NeuralVaultError", "NoMatch", "NotEnoughData"],
    "data.dataset": ["Dataset"],
    "data.load": ["load", "load_samples"],
    "data.synthetic": ["synthetic_cohort"],
    "embedding.config": ["Config"],
    "embedding.reference": ["NeuralVaultFewShot"],
    "scoring.fusion": ["fuse"],
    "scoring.metrics": ["compute_d_prime", "compute_eer", "compute_roc_from_scores"],
    "scoring.model": ["Model"],
    "scoring.prototypes": ["class_prototypes", "verify_similarity"],
    "scoring.tail": ["Calibrator"],
    "scoring.training": ["train"],
    "keys.derive": ["derive_key"],
    "keys.gallery": ["Gallery"],
    "keys.vault": ["Vault"],
    "evaluation.audit": ["audit"],
    "evaluation.benchmark": ["benchmark"],
    "evaluation.key_metrics": [
        "bit_diff",
        "compute_key_entropy_balance",
        "evaluate_keygen_method",
        "raw_key_to_bitarray",
    ],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
