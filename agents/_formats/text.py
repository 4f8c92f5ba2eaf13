"""Other people's words, made safe to show."""


def printable(text: object) -> str:
    """As one short line that cannot command a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text)[:500])
