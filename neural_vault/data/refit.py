"""Making a `Dataset` that is already in memory fit a model."""

from neural_vault.data import conform
from neural_vault.data.contents import Contents
from neural_vault.data.dataset import KINDS, SIGNAL, Dataset, Layout
from neural_vault.errors import BadInput


def refit(data: Dataset, layout: Layout) -> Dataset:
    """The same samples with the layout's channels, in its order, and at its rate."""
    contents = Contents(
        values=list(data.samples) if KINDS[data.kind] == SIGNAL else data.samples,
        kind=data.kind,
        channels=None if data.channels is None else list(data.channels),
        sample_rate=data.sample_rate or layout.sample_rate,
    )
    try:
        conform.fit(contents, layout, "the model", chosen=False)
    except BadInput as error:
        raise BadInput(f"the dataset does not fit the model: {error}") from error
    return Dataset(contents.values, data.people, data.sessions, layout.kind, layout.sample_rate, layout.channels)
