"""`rulegen show`."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec import to_builtins

from rulegen.cli.model_json import make_model_json
from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.driver.models import open_with_cases
from rulegen.model import SingleHit, Split
from rulegen.model.quality.provenance import format_headline
from rulegen.model.rules.tree import iter_nodes, walk
from rulegen.render.reports.tree import format_tree
from rulegen.render.sheets.sections.decisions import format_outline
from rulegen.render.sheets.text import emit_text
from rulegen.text import escape_controls


@click.command("show")
@click.argument("path", metavar="MODEL")
@click.option("--tree", is_flag=True, help="Print the tree rather than the rules.")
@click.option(
    "--gains", is_flag=True, help="The tree, with the gains and their working at each split."
)
@spec_options
@json_option
def command(path: str, tree: bool, gains: bool, as_json: bool, **options: Any) -> None:
    """Print a model's rules, or its tree.

    MODEL is a NAME.model.json or a spec.

    \b
    Examples:
      rulegen show generated/lenses.model.json
      rulegen show lenses.yaml --tree
      rulegen show tennis.tsv --gains
    """
    with show_progress():
        model, expect = open_with_cases(path, **collect_keys(options))
    trees = {d.name: d for d in model.rulesets if isinstance(d, SingleHit)}
    if as_json:
        result = make_model_json(model)
        for name, entry in zip(model.decisions, result.get("decisions", [result]), strict=True):
            if name in trees and (tree or gains):
                entry["tree"] = [*_list_node_json(trees[name])]
        print_json({"ok": True, **result})
    elif tree or gains:
        needs_headings = not len(model.decisions) == len(trees) == 1
        paragraphs = [[*format_outline(model)]] if needs_headings else []
        for name, decision in model.decisions.items():
            lines = [escape_controls(format_headline(decision))] if needs_headings else []
            paragraphs.append([*lines, *(format_tree(trees[name], gains) if name in trees else ())])
        click.echo("\n\n".join(map("\n".join, paragraphs)))
        splits = (node for decision in trees.values() for node in iter_nodes(decision.tree))
        if gains and not any(isinstance(node, Split) and node.gains for node in splits):
            click.echo("There are no gains to show: no split here was chosen from examples.")
    else:
        click.echo("".join(emit_text(model, expect).values()), nl=False)


def _list_node_json(ruleset: SingleHit) -> Iterator[dict[str, Any]]:
    """Yield each node before its children."""
    for node, _, depth, parent, branch in walk(ruleset.tree, ruleset.domain):
        when = parent and ruleset.by_name[parent.attribute].describe(parent.values[branch])
        entry = {"depth": depth, "when": when}
        if isinstance(node, Split):
            gains = to_builtins(node.gains) if node.gains else {}
            yield {**entry, "split": node.attribute, **gains}
        else:
            yield {**entry, "rules": [rule.id for rule in node.rules], "gap": node.gap}
