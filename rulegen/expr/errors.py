"""The error that every stage of the formula compiler raises."""

from rulegen.errors import RulegenError


class FormulaError(RulegenError):
    """An error at `offset` in a formula's text. The caller adds the source location."""

    def __init__(self, problem: str, remedy: str, offset: int = 0) -> None:
        super().__init__(problem, remedy)
        self.offset = offset
        self.args = (problem, remedy, offset)
