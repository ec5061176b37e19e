// The form's fields as a tree. A node is a scalar's field, or the fieldset of a record or a list.

const form = document.querySelector("form");
const NODES = "[data-column], [data-record], [data-list]";
const PARENTS = "form, [data-record], [data-list]";

function getName({dataset}) {
    return JSON.parse(dataset.column ?? dataset.record ?? dataset.list);
}

// Return the nodes directly within `parent`, each with its key and its path, such as `lines[0].price`.
function listChildren(parent, path) {
    const nodes = [...parent.querySelectorAll(NODES)].filter((node) => node.parentElement.closest(PARENTS) === parent);
    return nodes.map((node, index) => {
        if (parent.dataset.list) return {node, key: index, path: `${path}[${index}]`};
        if (parent === form) return {node, key: getName(node), path: getName(node)};
        const key = getName(node).slice(getName(parent).length + 1);
        return {node, key, path: `${path}.${key}`};
    });
}

// Return the label of `node` and of each fieldset around it, as in "price of line 1".
function describeNode(node) {
    const inner = (node.closest("label") ?? node).querySelector("span").textContent;
    const parent = node.parentElement.closest(PARENTS);
    const owner = parent.dataset.list ? parent.parentElement.closest(PARENTS) : parent;
    return owner === form ? inner : say(WORDS.within, {inner, outer: describeNode(owner)});
}

// `querySelector` would walk through all the items of a list first.
function getChild(node, selector) {
    return [...node.children].find((child) => child.matches(selector));
}

// Return the checkbox that leaves out an optional record, or null.
function getCheckbox(record) {
    return getChild(record, "legend").querySelector("input");
}

function appendItem(list) {
    const item = getChild(list, "template").content.firstElementChild.cloneNode(true);
    return getChild(list, ".items").appendChild(item);
}

// Number the items of each list, and hide the fields of each record that is left out.
function refreshFields(parent) {
    const children = listChildren(parent);
    for (const {node, key} of children) {
        if (parent.dataset.list) {
            const item = node.closest(".item");
            const title = say(WORDS.item, {item: parent.dataset.noun, n: key + 1});
            item.querySelector("span").textContent = title;
            item.lastElementChild.textContent = say(WORDS.remove, {item: title});
        }
        if (node.dataset.record) node.querySelector(".members").hidden = getCheckbox(node)?.checked === false;
        if (!node.dataset.column) refreshFields(node);
    }
    if (parent.dataset.list) getChild(parent, ".add").disabled = children.length >= parent.dataset.max;
}

// Return the value of `node`. `check` gets each scalar and each list, with its value.
function readValue(node, check) {
    if (node.dataset.record && getCheckbox(node)?.checked === false) return null;
    const entries = listChildren(node).map((child) => [child.key, readValue(child.node, check)]);
    if (!node.dataset.column && !node.dataset.list) return Object.fromEntries(entries);
    const value = node.dataset.list ? entries.map(([, item]) => item) : valueIn(node);
    check(node, value);
    return value;
}

// Return the state by path: a scalar's text, a list's length, and whether a record is there.
function readState(parent, parentPath) {
    return listChildren(parent, parentPath).flatMap(({node, path}) => {
        if (node.dataset.column) return [[path, node.value]];
        const own = node.dataset.list ? listChildren(node).length : (getCheckbox(node)?.checked ?? true);
        return [[path, String(own)], ...readState(node, path)];
    });
}

// A value that `state` lacks, or that is no choice here, leaves its field empty.
function writeState(parent, parentPath, state) {
    for (const {node, path} of listChildren(parent, parentPath)) {
        if (node.dataset.column) node.value = state.get(path) ?? "";
        else if (node.dataset.list) {
            getChild(node, ".items").replaceChildren();
            for (let index = 0; index < state.get(path) && state.has(`${path}[${index}]`); index++) appendItem(node);
        } else if (getCheckbox(node)) getCheckbox(node).checked = state.get(path) === "true";
        writeState(node, path, state);
    }
}

// The focus moves to the new item, or from a removed one to its list's button.
form.addEventListener("click", ({target}) => {
    if (!target.matches(".add, .remove")) return;
    const list = target.closest("[data-list]");
    const item = target.matches(".add") ? appendItem(list) : target.parentNode.remove();
    form.dispatchEvent(new Event("input"));
    (item?.querySelector("input, select, button") ?? getChild(list, ".add")).focus();
});
