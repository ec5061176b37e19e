"""The text by which the note of an exported rule carries its learned count."""

import re

LEARNED_NOTE = re.compile(
    r"Learned: (?P<count>no examples|\S+ of \S+ examples? \(\d+%\))"
    r"(?: \[check (?P<checksum>[0-9a-f]{8})\])?"
)
STALE_NOTE = "Stale: edited since it was learned"
UNVERIFIED_NOTE = "Unverified, and stale if edited"
_ANY_EVIDENCE = re.compile(
    LEARNED_NOTE.pattern.replace("Learned", f"(?:Learned|{UNVERIFIED_NOTE})") + f"|{STALE_NOTE}"
)


def remove_evidence(text: str) -> str:
    """Return a note or a cell without any learned count, be it valid, stale or unverified."""
    return _ANY_EVIDENCE.sub("", text).strip() if _ANY_EVIDENCE.search(text) else text
