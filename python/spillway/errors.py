"""The one exception that is meant for the user's eyes."""


class SpillwayError(Exception):
    """A failure whose message says all that the user needs, without a traceback."""
