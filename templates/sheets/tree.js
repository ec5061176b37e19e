// Shows a case's path in the tree: on the picture if it is drawn whole, or else among the folds.

const MOST_BRANCHES = 100;
const drawn = [...document.querySelectorAll("#tree .node")];
const folds = document.getElementById("folds");
const opened = new Set([0]);
const unabridged = new Set();
let path = new Set();
let deciding = null;
let restoreNote = () => {};

// The values are as the rules test them. The rule is its place, or -1 in a gap. No case has none.
function showPath(values, rule) {
    const applies = (test) => passes(test, values.get(columnOf(test)));
    deciding = values && rule;
    if (folds) unfoldPath(values && applies);
    else if (drawn.length) markPath(values && applies);
}

function pathEnd() {
    return [...document.querySelectorAll("#tree .chosen")].pop() ?? document.getElementById("tree");
}

// Nodes come before their children, and the first branch that applies is the one taken.
function markPath(applies) {
    let here = "";
    let trail = "";
    restoreNote();
    drawn.forEach((node, i) => {
        const taken = Boolean(applies) && node.dataset.parent === here && PAGE.drawn[i].every(applies);
        node.classList.toggle("chosen", taken);
        if (taken) [here, trail] = [String(i), trail + node.dataset.line];
    });
    document.getElementById("trail").setAttribute("d", trail);
    if (applies && deciding >= 0) nameRule(drawn[here], idOf(decisions[0].items[deciding]));
}

// An end that several rules share may name only some of them.
function nameRule(end, id) {
    const notes = [...end.querySelectorAll(".cites")];
    const texts = notes.map((note) => note.textContent);
    if (texts.some((text) => text.split(/[:：]/)[0] === id)) return;
    notes.forEach((note, i) => (note.textContent = i ? "" : /^\d/.test(id) ? ruleName(id) : id));
    restoreNote = () => notes.forEach((note, i) => (note.textContent = texts[i]));
}

// The folds that the last case opened close again, so that the list stays short.
function unfoldPath(applies) {
    path.forEach((node) => node && opened.delete(node));
    path = new Set(applies ? [0] : []);
    for (const node of path) {
        opened.add(node);
        const [tests, below] = PAGE.tree[node];
        if (tests.length) path.add(below[tests.findIndex(applies)]);
    }
    drawFolds();
}

// Return what is below a node: the branches of a split, or the rules of a chain in their order.
function branchesOf(node) {
    const [tests, below] = PAGE.tree[node];
    const branches = below.map((target, i) => {
        if (!tests.length) return {rule: target, rung: i, chosen: path.has(node) && target === deciding};
        const [more, rules] = PAGE.tree[target];
        const end = !more.length && rules.length === 1;
        return {node: target, test: tests[i], rule: end ? rules[0] : undefined, chosen: path.has(target)};
    });
    if (branches.length <= MOST_BRANCHES || unabridged.has(node)) return branches;
    const shown = branches.filter((branch, i) => i < MOST_BRANCHES / 5 || branch.chosen);
    return [...shown, {abridged: node, count: branches.length - shown.length}];
}

function drawFolds(focused) {
    const rows = [];
    const stack = branchesOf(0).reverse().map((branch) => [branch, 0]);
    while (stack.length) {
        const [branch, depth] = stack.pop();
        const row = foldRow(branch);
        row.style.setProperty("--depth", depth);
        row.classList.toggle("chosen", Boolean(branch.chosen));
        rows.push(row);
        if (branch.rule === undefined && opened.has(branch.node)) {
            branchesOf(branch.node).reverse().forEach((below) => stack.push([below, depth + 1]));
        }
    }
    folds.replaceChildren();
    rows.forEach((row) => folds.append(row));
    folds.querySelector(`[data-node="${focused}"]`)?.focus();
}

function foldRow(branch) {
    if (branch.count) {
        const more = element("button", say(WORDS.more, {n: branch.count.toLocaleString("en")}));
        more.addEventListener("click", () => drawFolds(unabridged.add(branch.abridged) && branch.abridged));
        return more;
    }
    if (branch.rule === undefined) {
        const fold = element("button", PAGE.testWords[branch.test]);
        fold.dataset.node = branch.node;
        fold.setAttribute("aria-expanded", opened.has(branch.node));
        fold.addEventListener("click", () => {
            if (!opened.delete(branch.node)) opened.add(branch.node);
            drawFolds(branch.node);
        });
        return fold;
    }
    const item = decisions[0].items[branch.rule];
    const test = item && conditionsOf(item);
    const rung = test ? say(branch.rung ? WORDS.elseIf : WORDS.if, {test}) : WORDS.else;
    const end = element("p", `${PAGE.testWords[branch.test] ?? rung} → `);
    end.append(element("strong", item ? outcomeOf(item) : WORDS.noRule));
    if (item) end.append(" ", element("small", `${ruleName(idOf(item))} · ${item.querySelector("small").lastChild?.textContent.trim() ?? ""}`));
    return end;
}

if (folds) for (const part of document.querySelectorAll(".folded")) part.hidden = false;
