// What the form, the filters and the tree share. `PAGE` says what they need to know of the model.

const WORDS = PAGE.words;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
// The mark that is not the spec's decimal mark may group thousands, unless 1 or 2 digits follow it.
const GROUPED = PAGE.comma ? /[1-9]\d*\.\d{3}/ : /[1-9]\d*,\d{3}/;
const KEEPS = {
    "<": (a, b) => a < b, "<=": (a, b) => a <= b, "==": (a, b) => a === b,
    ">": (a, b) => a > b, ">=": (a, b) => a >= b,
};

// Each decision, with the list item of each of its rules, and the parts of the grid that show it.
const decisions = PAGE.decisions.map((decision, i) => {
    const section = document.getElementById(`decision-${i + 1}`) ?? document.getElementById("rules");
    const cells = decision.ids.map(() => []);
    for (const part of section.querySelectorAll("[data-rule]")) cells[part.dataset.rule].push(part);
    // A lookup has no list, so its rows and its default are the items.
    const items = section.querySelector(".lookup") ? cells.map(([row]) => row) : [...section.querySelectorAll("li")];
    return {...decision, section, items, cells, operands: new Map(decision.operands)};
});

function passes(test, value) {
    const [, blank, listed, negated] = PAGE.tests[test];
    if (value === null) return blank;
    if (negated !== undefined) return listed.includes(value) !== negated;
    return listed.some((span) => span.every(([sign, limit]) => KEEPS[sign](value, limit)));
}

function columnOf(test) {
    return PAGE.tests[test][0];
}

// Text that is not plainly a number, such as 1,000, is passed on as it is, to be refused.
function valueIn(field) {
    if (field.tagName === "SELECT") return field.value ? JSON.parse(field.value) : undefined;
    const type = field.dataset.type;
    if (type === "category") return field.value.trim() || null;
    // A Japanese or Chinese keyboard gives wide digits, and its own stop and dash.
    const typed = field.value.replace(/[！-～]/g, (wide) => wide.normalize("NFKC"))
        .replace(/[。｡]/g, ".").replace(/[−ーｰ‐–—―]/g, "-").trim();
    if (typed === "") return null;
    const parse = {date: parseDate, time: parseTime, datetime: parseDateTime}[type] ?? parseNumber;
    return parse(typed) ?? typed;
}

function parseDate(text) {
    const match = /^(\d{4})(?:(\d\d)(\d\d)|[-/.年](\d\d?)[-/.月](\d\d?)日?)$/.exec(text);
    return match && `${match[1]}-${(match[2] ?? match[4]).padStart(2, "0")}-${(match[3] ?? match[5]).padStart(2, "0")}`;
}

function parseTime(text) {
    const match = /^(\d\d?)[:.]?(\d\d)(?::(\d\d))?$/.exec(text);
    return match && `${match[1].padStart(2, "0")}:${match[2]}:${match[3] ?? "00"}`;
}

function parseDateTime(text) {
    const [, dateText = "", timeText = ""] = /^([^\sT]+)(?:\s+|T)(\S+)$/.exec(text) ?? [];
    const [date, time] = [parseDate(dateText), parseTime(timeText)];
    return date && time && `${date}T${time}`;
}

// Return null for text that is ambiguous, or whose value overflows or underflows a double.
function parseNumber(text) {
    const numeral = text.replace(",", ".");
    if (GROUPED.test(text) || !NUMBER.test(numeral)) return null;
    const number = Number(numeral);
    const underflows = number === 0 && /^[^e]*[1-9]/i.test(numeral);
    return Number.isFinite(number) && !underflows ? number : null;
}

function say(words, fields) {
    return words.replace(/\{(\w+)\}/g, (_, name) => fields[name]);
}

function element(tag, text, className = "") {
    return Object.assign(document.createElement(tag), {textContent: text, className});
}

// A link within the page keeps the address, which holds the case. It adds a history entry, so that
// Back restores the scroll position instead of leaving the page.
function link(section, text, target = () => section) {
    const anchor = Object.assign(element("a", text), {href: `#${section.id}`});
    anchor.addEventListener("click", (event) => {
        event.preventDefault();
        history.pushState(null, "");
        const found = target();
        found.scrollIntoView({block: found === section ? "start" : "center", inline: "center"});
        if (!found.hasAttribute("tabindex")) found.setAttribute("tabindex", "-1");
        found.focus({preventScroll: true});
    });
    return anchor;
}

function idOf(item) {
    return item.querySelector("h3")?.textContent ?? decisions[0].ids[item.dataset.rule];
}

function ruleName(id) {
    return /^(rule|ルール|規則|规则)/i.test(id) ? id : say(WORDS.rule, {id});
}

// Return the cells of a lookup's `row` that have `role`, each after its heading.
function formatCells(row, role, separator) {
    const headings = [...[...row.closest("table").tHead.rows].at(-1).cells];
    const pairs = headings.map((heading, i) => [heading, row.cells[i]]).filter(([heading]) => heading.matches(role));
    return pairs.map(([heading, cell]) => `${heading.textContent} = ${cell.textContent}`).join(separator);
}

function outcomeOf(item) {
    if (item.cells) return formatCells(item, ".outcome", ", ");
    return item.querySelector("strong").textContent;
}

// Return the conditions of a rule in the list, without the IF or AND before each.
function conditionsOf(item) {
    if (item.cells) return formatCells(item, ".condition", WORDS.and);
    const lines = [...item.querySelectorAll("p:not(.note)")].slice(0, -1);
    return lines.map((line) => line.lastChild.textContent.trim()).join(WORDS.and);
}

document.addEventListener("click", ({target}) => {
    if (!target.matches(".sign-key")) return;
    const field = target.parentNode.querySelector("input");
    field.value = field.value.startsWith("-") ? field.value.slice(1) : `-${field.value}`;
    field.dispatchEvent(new Event("input", {bubbles: true}));
});
