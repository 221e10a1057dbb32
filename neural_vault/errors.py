"""Every error that the library raises on purpose."""


class NeuralVaultError(Exception):
    """The base class of all our errors."""


class BadInput(NeuralVaultError, ValueError):
    """A file, setting or argument cannot be used. The message names the cause."""


class BadSample(BadInput):
    """A recording cannot be embedded, or is not one that the model's calibration covers."""


class NotEnoughData(BadInput):
    """There are too few people or samples for any honest result."""


class BadFile(BadInput):
    """A model, vault or gallery is damaged, of another type, or of a newer format."""


class BadSecret(BadInput):
    """The secret of a vault or gallery is missing, malformed or wrong."""


class NoMatch(NeuralVaultError):
    """The reading, or the passphrase, is not that of the enrolled person."""
