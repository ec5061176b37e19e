"""The English singular of a list's name, where a rule can give it safely."""

import re

_IRREGULAR = {
    "children": "child", "people": "person", "men": "man", "women": "woman", "cases": "case",
    "taxes": "tax", "boxes": "box", "batches": "batch", "branches": "branch", "bonuses": "bonus",
    "expenses": "expense", "purchases": "purchase", "spouses": "spouse", "houses": "house",
    "courses": "course", "responses": "response", "relatives": "relative", "values": "value",
    "issues": "issue", "sizes": "size", "rows": "row", "reviews": "review", "months": "month",
}  # fmt: skip
_WITHOUT_SINGULAR = {
    "alms", "arms", "arrears", "belongings", "brownies", "calories", "customs", "damages",
    "diabetes", "earnings", "funds", "goods", "headquarters", "lens", "means", "measles", "odds",
    "outskirts", "pants", "proceeds", "remains", "savings", "scissors", "series", "species",
    "takings", "thanks", "trousers", "winnings", "indices", "matrices", "vertices", "appendices",
}  # fmt: skip
"""These, and the plurals that `_ENDINGS` would get wrong."""
_ENDINGS = (
    (re.compile(r"(?<=[a-z]{2}[cdlnrt])ies$"), "y"),
    (re.compile(r"(?<=[a-z]{2}ss)es$"), ""),
    (re.compile(r"(?<=[a-z][bcdegklmnprt]e)s$"), ""),
    (re.compile(r"(?<=[aeiouy])([bdgklmnprt]|[clnprsx][bdgkmnpt]|y)s$"), r"\1"),
)
_PREPOSITIONS = {"and", "at", "by", "for", "from", "in", "of", "on", "or", "per", "to", "with"}


def find_singular(name: str) -> str | None:
    """Return "line item" for "line items", or None if `name` is not plainly a plural noun."""
    words = re.findall(r"[A-Z]?[a-z]+", name)
    if not words or not name.endswith(words[-1]) or not name.isascii():
        return None
    plural = words[-1].lower()
    if plural in _WITHOUT_SINGULAR or not _PREPOSITIONS.isdisjoint(map(str.lower, words)):
        return None
    regular = (ending.sub(text, plural) for ending, text in _ENDINGS if ending.search(plural))
    singular = _IRREGULAR.get(plural) or next(regular, None)
    return singular and name.removesuffix(words[-1]) + words[-1][0] + singular[1:]
