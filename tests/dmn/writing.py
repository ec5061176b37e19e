"""Small DMN files, with one element to a line."""

from xml.sax.saxutils import escape, quoteattr

DMN_13 = "https://www.omg.org/spec/DMN/20191111/MODEL/"
CAMUNDA = 'xmlns:camunda="http://camunda.org/schema/1.0/dmn"'
CAMUNDA_8 = (
    'xmlns:modeler="http://camunda.org/schema/modeler/1.0" '
    'modeler:executionPlatform="Camunda Cloud"'
)
DROOLS = 'xmlns:kie="https://kie.org/dmn/extensions/1.0"'
AS_ENGINE = {"gaps": "blank", "unknown": "blank"}


def make_element(tag, *children, **attributes):
    formatted = "".join(f" {k}={quoteattr(v)}" for k, v in attributes.items() if v is not None)
    return f"<{tag}{formatted}>{''.join(filter(None, children))}</{tag}>\n"


def make_text_element(tag, text, **attributes):
    return "" if text is None else make_element(tag, f"<text>{escape(text)}</text>", **attributes)


def make_literal(text, **attributes):
    return make_text_element("literalExpression", text, **attributes)


def make_box(logic):
    return logic if logic.startswith("<") else make_literal(logic)


def make_input(name, type):
    return make_element(
        "inputData", make_element("variable", name=name, typeRef=type), name=name, id=name
    )


def make_item(name, type=None, allowed=None, *parts, tag="itemDefinition", **attributes):
    named = type and f"<typeRef>{type}</typeRef>"
    return make_element(
        tag, named, make_text_element("allowedValues", allowed), *parts, name=name, **attributes
    )


def make_component(name, type, allowed=None):
    return make_item(name, type, allowed, tag="itemComponent")


def make_decision(name, logic, *required):
    hrefs = (
        name_or_href if "#" in name_or_href else f"#{name_or_href}" for name_or_href in required
    )
    needs = (
        make_element("informationRequirement", make_element("requiredDecision", href=h))
        for h in hrefs
    )
    return make_element("decision", *needs, make_box(logic), name=name, id=name)


def make_table(inputs, outputs, *rules, policy=None, aggregation=None, values=None, defaults=None):
    """`inputs` and `outputs` map names to types. A rule is its cells, with ` | ` between them."""
    values, defaults, parts = values or {}, defaults or {}, []
    for text, type in inputs.items():
        listed = make_text_element("inputValues", values.get(text))
        parts.append(
            make_element("input", make_text_element("inputExpression", text, typeRef=type), listed)
        )
    for name, type in outputs.items():
        more = (
            make_text_element("outputValues", values.get(name)),
            make_text_element("defaultOutputEntry", defaults.get(name)),
        )
        parts.append(make_element("output", *more, name=name, typeRef=type))
    for rule in rules:
        cells = [cell.strip() for cell in rule.split(" | ")]
        tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * (len(cells) - len(inputs))
        parts.append(
            make_element(
                "rule", "".join(map(make_text_element, tags, cells, strict=True)).replace("\n", "")
            )
        )
    return make_element("decisionTable", *parts, hitPolicy=policy, aggregation=aggregation)


def make_context(result=None, **entries):
    parts = [
        make_element("contextEntry", make_element("variable", name=k), make_box(v))
        for k, v in entries.items()
    ]
    return make_element(
        "context", *parts, result and make_element("contextEntry", make_box(result))
    )


def make_knowledge(name, parameters, logic, **attributes):
    formal = (make_element("formalParameter", name=parameter) for parameter in parameters)
    function = make_element("encapsulatedLogic", *formal, make_box(logic), **attributes)
    return make_element("businessKnowledgeModel", function, name=name, id=name)


def make_invocation(function, **bound):
    bindings = (
        make_element("binding", make_element("parameter", name=k), make_box(v))
        for k, v in bound.items()
    )
    return make_element("invocation", make_literal(function), *bindings)


def write_dmn(directory, *parts, name="rules", xmlns=DMN_13, namespaces=""):
    path = directory / f"{name}.dmn"
    start = f'<definitions xmlns="{xmlns}" {namespaces} name="{name}" namespace="urn:{name}">'
    path.write_text(f"{start}\n{''.join(parts)}</definitions>\n", encoding="utf-8")
    return path
