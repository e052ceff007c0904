"""The one exception that means "your input was refused"; any other is a fault of ours."""


class WideepError(ValueError):
    """Its message names the file, row or key, what was found, and what to do."""
