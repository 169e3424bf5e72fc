"""Every failure that a user can cause or mend. The message names the input, the cause and, if there is one, the fix."""


class EdgeRetinaError(Exception):
    """Base of the errors below."""


class InputError(EdgeRetinaError, ValueError):
    """A picture, video, index, recipe or argument cannot be used."""


class SourceError(EdgeRetinaError):
    """A camera, URL or pipe cannot be opened, has stalled or has died."""


class ModelError(EdgeRetinaError):
    """A bundle or checkpoint is missing, damaged or of a newer format."""


class BackendError(EdgeRetinaError):
    """An inference runtime is unknown, not installed or cannot load a graph."""


class OutputError(EdgeRetinaError):
    """A file or folder cannot be written, or holds results that would be lost."""
