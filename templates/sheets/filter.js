// Narrows a long list of rules to those with some text, with an outcome, or that fit a partial case.

function setUpFilter({section, items, cells, tests}) {
    const bar = section.querySelector(".filter");
    if (!bar) return;
    const [search, outcome, status] = ["[type=search]", ".outcomes", "[role=status]"].map((each) => bar.querySelector(each));
    const fields = [...bar.querySelectorAll("[data-tested]")];
    const fold = (text) => text.normalize("NFKC").toLowerCase();
    const isMatrix = Boolean(section.querySelector(".matrix"));
    let texts = null;

    // The search goes by what is shown. A cell of a matrix has its conditions on the edges.
    function textOf(item, i) {
        const own = cells[i].length && !isMatrix ? cells[i] : [item];
        const parts = own.flatMap((part) => (part.children.length ? [...part.children] : [part]));
        return fold(parts.map((part) => part.textContent).join(" "));
    }

    function isValid(field, column, value) {
        try {
            if (PAGE.inputs.includes(column)) readInput({[column]: value}, column);
            return typeof value !== "string" || !["number", "integer"].includes(field.dataset.type);
        } catch {
            return false;
        }
    }

    function apply() {
        const words = fold(search.value).split(/\s+/).filter(Boolean);
        const given = new Map();
        let faulty = false;
        for (const field of fields) {
            const [column, value] = [JSON.parse(field.dataset.tested), valueIn(field)];
            const wrong = field.value.trim() !== "" && !isValid(field, column, value);
            field.setAttribute("aria-invalid", wrong);
            faulty ||= wrong;
            if (field.value.trim() && !wrong) given.set(column, value);
        }
        const fits = (test) => !given.has(columnOf(test)) || passes(test, given.get(columnOf(test)));
        if (words.length) texts ??= items.map(textOf);
        let shown = 0;
        items.forEach((item, i) => {
            const kept = words.every((word) => texts[i].includes(word)) && (!given.size || tests[i].every(fits))
                && (!outcome.value || outcomeOf(item) === outcome.value);
            for (const part of [item, ...cells[i]]) part.classList.toggle("unmatched", !kept);
            shown += kept;
        });
        const counts = {shown: shown.toLocaleString("en"), all: items.length.toLocaleString("en")};
        status.textContent = shown < items.length ? say(WORDS.shown, counts) : "";
        if (faulty) status.append(" ", WORDS.ignored);
    }

    // A lookup has about as many outcomes as rows, and the search finds one.
    const isLookup = Boolean(section.querySelector(".lookup"));
    if (isLookup) outcome.closest("label").remove();
    const outcomes = [...new Set(isLookup ? [] : items.map(outcomeOf))].sort(new Intl.Collator("en", {numeric: true}).compare);
    outcomes.forEach((each) => outcome.add(new Option(each, each)));
    bar.addEventListener("input", apply);
    bar.addEventListener("clear", () => {
        for (const field of [search, outcome, ...fields]) field.value = "";
        apply();
    });
    bar.hidden = false;
}

decisions.forEach(setUpFilter);
