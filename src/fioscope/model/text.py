"""Users' text on its way to a terminal, a chart or a page."""


def printable(text: str) -> str:
    """With control characters and undecodable bytes spelled out, so that they cannot act or crash."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
