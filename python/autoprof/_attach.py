"""Connects the libraries that the program has imported, as a profile or a capture starts."""


def attach() -> None:
    """It costs little when repeated, and imports no library that the program has not."""
