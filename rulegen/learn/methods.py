"""The four methods, as stages of one learner.

id3      grow with a branch for each value
exact    grow in two-way splits, then write the leaves as a short list
pruned   the same with look-ahead, pruned at an alpha that cross-validation finds
compact  the same, and then optimize the list by local search

`id3` and `exact` see every distinct number, so they separate any examples that differ. The other
two bin numbers, coarsely at first and then finely around the thresholds that they chose.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import inf, prod

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.regions import Budget, build_domain, iter_uncovered
from rulegen.frontend.settings import (
    DEFAULT_MAX_VALUES,
    FIXED_RULE_PREFIX,
    MAX_NOISE_FREE_ROWS,
    NOISE_TOLERANT_METHODS,
    Method,
    Settings,
)
from rulegen.learn.dataset.bins import bin_cases, refine_bins
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.engine import Engine
from rulegen.learn.id3 import id3
from rulegen.learn.lists.value_limit import ValueLimit
from rulegen.learn.lists.warm_start import (
    assign_ids,
    ensure_default,
    select_least_changed,
    to_clause,
)
from rulegen.learn.rounding import round_tree
from rulegen.learn.trees.grower import UNLIMITED, ArrayTree, Grower, make_unpruned_params
from rulegen.learn.trees.hypotheses import (
    Clause,
    iter_first_matches,
    list_paths,
    merge_equal_subtrees,
    predict_with_list,
    predict_with_tree,
)
from rulegen.learn.trees.lookahead import grow_with_lookahead
from rulegen.learn.trees.pruning import select_alpha
from rulegen.learn.trees.splitter import Splitter
from rulegen.model import Node, Rule
from rulegen.runtime.vector.row_routing import Array
lazy from rulegen.learn.lists.conversion import convert_to_lists
lazy from rulegen.learn.lists.editing import ListEditor

_MAX_TABLE_VALUES = 20
_PROBE_ROWS = 1000
_MAX_IDLE_SPLITS = 2


def choose_default_method(cases: Cases, has_conflicts: bool) -> Method:
    """Return the method for `cases`. A table that was written by hand is never pruned as noise."""
    if cases.example_count <= MAX_NOISE_FREE_ROWS:
        return "id3"
    # On large data, the first rows are nearly always enough to rule a table out.
    is_table = not has_conflicts and all(
        _is_dense_table(cases, rows) for rows in (_PROBE_ROWS, None)
    )
    return "exact" if is_table else "compact"


def _is_dense_table(cases: Cases, row_count: int | None) -> bool:
    """Whether the first `row_count` rows have few values, and the cases half their combinations."""
    # With `return_counts`, NumPy sorts instead of hashing, which is faster for few values.
    sizes = [len(np.unique(x[:row_count], return_counts=True)[0]) for x in cases.columns.values()]
    return max(sizes) <= _MAX_TABLE_VALUES and prod(sizes) <= 2 * cases.input_count


class Hypothesis(Struct, frozen=True):
    """What was learned: a tree, a list that decides alike, or both."""

    tree: Node | None
    clauses: Sequence[Clause] = ()
    ids: Sequence[str] = ()
    """The ids of `clauses`, or none for R1, R2 and so on."""

    def predict(self, cases: Cases) -> Array:
        if self.tree:
            return predict_with_tree(cases, self.tree)
        return predict_with_list(cases, self.clauses)


class Fit:
    """One run of a method on some cases."""

    def __init__(self, cases: Cases, method: Method, settings: Settings, engine: Engine) -> None:
        self.is_noisy = noisy = method in NOISE_TOLERANT_METHODS
        self.fixed = {r.id: clause for r in settings.fixed_rules if (clause := to_clause(r, cases))}
        if self.fixed:
            cases, settings = _exclude_fixed([*self.fixed.values()], cases, settings, noisy)
        bins = bin_cases(cases, engine, exact=not noisy, ranks=method != "id3")
        params = make_unpruned_params(bins, settings)
        self.fold_trees: list[ArrayTree] = []
        if method == "id3":
            tree = id3(Splitter(cases, params, engine), params.max_depth)
        elif method == "exact":
            tree = Grower(bins, engine).grow(cases.rows, params).to_tree()
        else:
            penalty = cases.observation_weight
            params = params._replace(mdl_penalty=penalty, max_idle_splits=_MAX_IDLE_SPLITS)
            alpha, self.fold_trees = select_alpha(bins, params, engine.with_share(0.3))
            params = params._replace(alpha=alpha)
            thresholds = (*fold_tree.iter_thresholds() for fold_tree in self.fold_trees)
            bins = refine_bins(bins, thresholds, engine)
            grower = Grower(bins, engine)
            grower.set_attribute_penalties(cases.rows, params)
            tree = grow_with_lookahead(grower, params)
        self.cases, self.method, self.settings, self.engine = cases, method, settings, engine
        self.bins, self.params, self.tree = bins, params, merge_equal_subtrees(tree)
        max_values = settings.max_values or (DEFAULT_MAX_VALUES if noisy else UNLIMITED)
        self.value_limit = ValueLimit(cases.attributes, max_values, is_exact=not noisy)
        engine.with_share(0.3 if noisy else 0.6).report_done()

    @cached_property
    def editor(self) -> ListEditor:
        """The tree as a list that can be changed. For `compact`, it has been optimized."""
        editor = ListEditor(
            self.bins, self.params, self.value_limit, self.tree, self.fold_trees, self.engine
        )
        if self.method == "compact":
            editor.optimize(favour_rare=self.settings.costs is None)
        return editor

    def build_hypothesis(
        self, *, with_list: bool, previous_rules: Sequence[Rule] = ()
    ) -> Hypothesis:
        """Return the result within the spec's limits. A tree also gets clauses if `with_list`."""
        if not (self.fixed or previous_rules):
            return self._build_fresh(with_list=with_list)
        clauses = self._build_fresh(with_list=True).clauses
        previous_rules = [x for x in previous_rules if not x.id.startswith(FIXED_RULE_PREFIX)]
        if previous_rules and self.method != "id3":
            clauses = self._apply_warm_start(previous_rules, clauses)
        domain = build_domain(self.cases.attributes.values())
        fixed = [clause.tests for clause in self.fixed.values()]
        clauses = [
            c for c in clauses if any(iter_uncovered({**domain, **c.tests}, fixed, Budget()))
        ]
        ids = [*self.fixed, *assign_ids(clauses, previous_rules, self.cases)]
        return Hypothesis(None, [*self.fixed.values(), *clauses], ids)

    def _apply_warm_start(
        self, previous_rules: Sequence[Rule], fresh: Sequence[Clause]
    ) -> Sequence[Clause]:
        """Return `previous_rules` unchanged or repaired, unless `fresh` is significantly better."""
        previous = ensure_default(filter(None, (to_clause(x, self.cases) for x in previous_rules)))

        def generate_candidates() -> Iterator[list[Clause]]:
            if not previous_rules[-1].conditions and len(previous) == len(previous_rules):
                yield previous
            # With none of its rules left, a repaired list has nothing over the fresh one.
            repaired = self.editor.repair(previous) if self.is_noisy else []
            if any(clause.tests and clause in previous for clause in repaired):
                yield repaired

        def is_allowed(clauses: Sequence[Clause]) -> bool:
            deepest = max(len(clause.tests) for clause in clauses)
            return deepest <= self.params.max_depth and self._is_within_limits(clauses)

        alpha = self.params.alpha if self.is_noisy else None
        return select_least_changed(self.cases, generate_candidates(), fresh, is_allowed, alpha)

    def _build_fresh(self, *, with_list: bool) -> Hypothesis:
        if self.method != "compact":
            tree = merge_equal_subtrees(round_tree(self.cases, self.tree))
            has_limits = self.settings.max_rules or self.settings.min_examples
            if not (with_list or has_limits or self.value_limit.can_be_exceeded):
                return Hypothesis(tree)
            region = build_domain(self.cases.attributes.values())
            clauses = list_paths(tree, region)
            if self.method != "id3":
                clauses = convert_to_lists(clauses, self.cases.attributes, region, final=True)[0]
            if self._is_within_limits(clauses):
                return Hypothesis(tree, clauses)
        if self.settings.max_rules:
            self.editor.limit(self.settings.max_rules)
        return Hypothesis(None, self.editor.finish())

    def _is_within_limits(self, clauses: Sequence[Clause]) -> bool:
        """Whether `clauses` satisfy the spec's limits, as a first-match list."""
        if len(clauses) > (self.settings.max_rules or inf):
            return False
        if any(map(self.value_limit.find_excess, clauses)):
            return False
        if not self.settings.min_examples or self.method == "id3" or len(clauses) == 1:
            return True
        matches = iter_first_matches(self.cases, clauses)
        return all(self.cases.counts[rows].sum() >= self.params.min_count for rows in matches)


def _exclude_fixed(
    fixed: Sequence[Clause], cases: Cases, settings: Settings, noisy: bool
) -> tuple[Cases, Settings]:
    """Return the cases and the settings that remain after the `fixed` clauses.

    Unless `noisy`, examples that agree with them stay, so that a table's structure is still found.
    """
    counts = cases.counts.copy()
    for clause, rows in zip(fixed, iter_first_matches(cases, fixed), strict=True):
        counts[rows if noisy else rows[cases.labels[rows] != clause.label]] = 0
    max_rules = settings.max_rules and max(settings.max_rules - len(fixed), 1)
    remaining = cases.with_counts(counts) if counts.any() else cases
    return remaining, replace(settings, max_rules=max_rules)
