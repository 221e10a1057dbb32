"""Progress of long work. Messages go to the `neural_vault` logger, which the command line prints."""

import logging
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("neural_vault")


def track(items: Iterable[T], description: str) -> Iterable[T]:
    """Show a bar on stderr, if that is a terminal and the loop outlasts a second."""
    from tqdm import tqdm

    return tqdm(items, desc=description, delay=1, leave=False, disable=None)
