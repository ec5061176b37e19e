// What the form shows of a decided case: the outcome, each step, and the rules that applied.

const output = form.querySelector("output");
let marked = [];

function isComposite(value) {
    return value !== null && typeof value === "object";
}

// Return `value` on one line. A list or a record within it stands in parentheses.
function formatValue(value) {
    if (value === null || typeof value === "boolean") return WORDS[value ?? "blank"];
    if (typeof value === "number") return String(Number(value.toPrecision(12)));
    if (!isComposite(value)) return String(value);
    const formatPart = (part) => (isComposite(part) ? `(${formatValue(part)})` : formatValue(part));
    if (Array.isArray(value)) return value.map(formatPart).join(WORDS.and) || WORDS.none;
    return Object.entries(value).map(([name, part]) => `${name} ${formatPart(part)}`).join(", ");
}

// Return a table with a row for each of `records`.
function buildTable(title, records) {
    const keys = Object.keys(records.find(isComposite));
    const table = element("table", "");
    table.createTHead().insertRow().append(...keys.map((key) => Object.assign(element("th", key), {scope: "col"})));
    const body = table.createTBody();
    for (const record of records) body.insertRow().append(...keys.map((key) => element("td", formatValue(record?.[key] ?? null))));
    const scroller = Object.assign(element("div", "", "scroll"), {tabIndex: 0, role: "group", ariaLabel: title});
    scroller.append(table);
    return scroller;
}

// Return a function that gives the element which shows a rule, and clears a filter that hides it.
function locateRule({section, items, cells}, rule) {
    return () => {
        if (items[rule].matches(".unmatched")) section.querySelector(".filter").dispatchEvent(new Event("clear"));
        return section.querySelector("details.wording[open]") ? items[rule] : (cells[rule][0] ?? items[rule]);
    };
}

// Mark a rule in the list and the grid, and return where to look for it.
function mark(decision, rule) {
    const parts = [...decision.cells[rule], decision.items[rule]];
    parts.forEach((part) => part.classList.add("chosen"));
    marked.push(...parts);
    return locateRule(decision, rule);
}

function clearOutput() {
    output.replaceChildren();
    output.className = "";
    marked.forEach((part) => part.classList.remove("chosen"));
    marked = [];
}

function showRule(found, values) {
    const [only] = decisions;
    const rule = only.ids.indexOf(found.rule);
    const item = only.items[rule];
    const links = element("span", "");
    links.append(link(only.section, ruleName(idOf(item)), mark(only, rule)));
    const tree = document.getElementById("tree");
    if (tree) links.append(" · ", link(tree, WORDS.path, pathEnd));
    const because = element("span", conditionsOf(item) || WORDS.otherwise);
    output.append(element("strong", outcomeOf(item)), links, because);
    showPath(values, rule);
}

function formatCitation(decision, {rules, parts}, index) {
    return decision.parts ? `${rules[index]}: ${formatValue(parts[index])}` : rules[index];
}

// Return the step of each item of a `for_each`, with its index and its title in each loop.
function listItemSteps(decision, step, indexes = []) {
    if (indexes.length === decision.nouns.length) {
        const titles = indexes.map((index, depth) => say(WORDS.item, {item: decision.nouns[depth], n: index + 1}));
        return [{step, indexes, titles}];
    }
    return step.outcome.flatMap((outcome, i) => {
        const itemStep = {outcome, rules: step.rules[i] ?? [], parts: step.parts[i] ?? []};
        return listItemSteps(decision, itemStep, [...indexes, i]);
    });
}

// Return the line for one item, with a link to each rule that applied to it.
function buildItemLine(decision, {step, titles}) {
    const line = element("span", `${titles.join(", ")}: ${formatValue(step.outcome)}`, "detail");
    step.rules.forEach((id, n) => {
        const target = mark(decision, decision.ids.indexOf(id));
        line.append(n ? ", " : " (", link(decision.section, formatCitation(decision, step, n), target));
    });
    if (step.rules.length) line.append(")");
    return line;
}

// Return the elements that show a step which does not fit on a line, or else none.
function listDetails(decision, step) {
    if (decision.nouns.length) {
        const lines = listItemSteps(decision, step).map((item) => buildItemLine(decision, item));
        return lines.length ? lines : [element("span", WORDS.none, "detail")];
    }
    if (!isComposite(step.outcome)) return [];
    const entries = Array.isArray(step.outcome) ? step.outcome : [step.outcome];
    if (entries.some(Array.isArray)) return entries.map((entry) => element("span", formatValue(entry), "detail"));
    return entries.some(isComposite) ? [buildTable(decision.title, entries)] : [];
}

function showSteps({steps}) {
    const details = new Map(decisions.map((decision) => [decision, listDetails(decision, steps[decision.name])]));
    const formatResult = (decision) => (details.get(decision).length ? "" : ` = ${formatValue(steps[decision.name].outcome)}`);
    for (const decision of decisions.filter((d) => d.final).sort((a, b) => a.final - b.final)) {
        output.append(element("strong", decision.title + formatResult(decision)), ...details.get(decision));
    }
    for (const decision of decisions) {
        const step = steps[decision.name];
        const rules = decision.nouns.length ? [] : step.rules;
        const cited = rules.map((_, n) => formatCitation(decision, step, n));
        const result = decisions.length > 1 ? formatResult(decision) : "";
        const line = element("span", `${result}${cited.length ? ` (${cited.join(", ")})` : ""}`);
        const [first] = rules.map((id) => mark(decision, decision.ids.indexOf(id)));
        line.prepend(link(decision.section, decision.title, first));
        output.append(line, ...(decision.final ? [] : details.get(decision)));
    }
}

// What is no decision must not look like one.
function showProblem(heading, details = []) {
    output.className = "undecided";
    output.append(element("em", heading), ...details.map((each) => element("span", each)));
}
