"""Choosing the largest code that still decodes the readings which the score comparison accepts."""

import math
from typing import TYPE_CHECKING

from neural_vault.keys.tree_code import TreeCode

if TYPE_CHECKING:
    from neural_vault.scoring.model import Model


def choose_code(model: "Model", count: float, fmr: float, length: int) -> TreeCode:
    return shape_code(min(20, round(-math.log2(fmr)) + 4), length)


def shape_code(bits: int, length: int) -> TreeCode:
    return TreeCode((bits // 2, bits - bits // 2), (0, length))
