// The "Try a case" form. It runs `explain`, above, and keeps the case in the page's address.

const share = form.querySelector(".share");
const CASE = "#case&";

// Return the sentences that say why `value` is invalid for `node`. A valid scalar goes into `values`.
function listFaults(node, value, values) {
    if (node.dataset.list) {
        const isValid = value.length >= node.dataset.min && value.length <= node.dataset.max;
        return isValid ? [] : [say(WORDS.mustHave, {name: describeNode(node), items: node.dataset.length})];
    }
    const column = getName(node);
    try {
        values.set(column, readInput({[column]: value}, column));
        // The required fields of an optional record are blank only where the record is left out.
        if (values.get(column) !== null || !PAGE.required.includes(column)) return [];
    } catch {}
    const [title, domain] = PAGE.domains[PAGE.inputs.indexOf(column)];
    const name = node.closest(PARENTS) === form ? title : describeNode(node);
    return [say(WORDS.mustBe, {name, values: domain}), ...(GROUPED.test(value) ? [WORDS.grouped] : [])];
}

// In a form with records or lists, the message also stands at its field.
function markFaults(node, faults) {
    if (!faults.length) return;
    if (node.dataset.column) node.setAttribute("aria-invalid", "true");
    if (PAGE.start) (node.closest("label") ?? node).append(element("small", faults.join(" "), "fault"));
}

function decide() {
    clearOutput();
    showWhyNot(null);
    refreshFields(form);
    form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
    form.querySelectorAll(".fault").forEach((message) => message.remove());
    const values = new Map();
    const faults = [];
    const row = readValue(form, (node, value) => {
        const own = listFaults(node, value, values);
        markFaults(node, own);
        faults.push(...own);
    });
    if (faults.length) {
        showPath(null);
        return showProblem(WORDS.invalid, faults);
    }
    let found;
    try {
        found = explain(row);
    } catch (error) {
        if (!error.message.startsWith("no rule")) {
            showPath(null);
            return showProblem(WORDS.invalid, [new Map(PAGE.preconditions).get(error.message) ?? error.message]);
        }
        showPath(values, -1);
        showWhyNot(values);
        return showProblem(WORDS.gap);
    }
    (PAGE.plain ? showRule : showSteps)(found, values);
    showWhyNot(values, found.steps);
}

function caseAddress() {
    return CASE + new URLSearchParams(readState(form));
}

function takeCase() {
    if (location.hash.startsWith(CASE)) {
        writeState(form, "", new Map(new URLSearchParams(location.hash.slice(CASE.length))));
        form.scrollIntoView({block: "nearest"});
    }
    if (share) share.href = caseAddress();
    decide();
}

form.addEventListener("input", () => {
    decide();
    if (!share) return;
    share.href = caseAddress();
    share.nextElementSibling.textContent = "";
    history.replaceState(null, "", share.href);
});
form.addEventListener("submit", (event) => event.preventDefault());
share?.addEventListener("click", async () => {
    const copied = await navigator.clipboard?.writeText(share.href).then(() => true, () => false);
    share.nextElementSibling.textContent = copied ? WORDS.copied : "";
});
addEventListener("hashchange", takeCase);
if (PAGE.start) writeState(form, "", new Map(PAGE.start));
form.hidden = false;
takeCase();
