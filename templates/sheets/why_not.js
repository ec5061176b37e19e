// "Why not?": the rules that give a chosen outcome, and the conditions of each that the case fails.

const whyNot = form.querySelector(".why-not");
const [goalField, goalAnswer] = [whyNot.querySelector("select"), whyNot.querySelector("[role=status]")];
const MAX_LISTED = 20;

// Each outcome of each decision with the indexes of its rules, those of the final decisions first.
const goals = decisions
    .filter((decision) => decision.tests.length)
    .sort((a, b) => Boolean(b.final) - Boolean(a.final))
    .flatMap((decision) => {
        const rulesByOutcome = Map.groupBy(decision.items.keys(), (rule) => outcomeOf(decision.items[rule]));
        return [...rulesByOutcome].map(([text, rules]) => ({text, rules, decision}));
    });

// Return the value of `name` for the item at `indexes`, or undefined if the case was not decided.
function readOperand({decision, indexes, steps, inputs}, name) {
    const [, step, loopCount] = decision.operands.get(name);
    if (step === null) return inputs.get(name) ?? null;
    return indexes.slice(0, loopCount).reduce((entries, index) => entries?.[index], steps?.[step].outcome);
}

function describeFailure(context, test) {
    const {operands} = context.decision;
    const values = PAGE.testOperands[test]
        .filter((name) => operands.has(name))
        .map((name) => `${operands.get(name)[0]} = ${formatValue(readOperand(context, name))}`);
    return say(WORDS.notMet, {condition: PAGE.testWords[test], values: values.join(WORDS.and)});
}

// Return why the rule `id`, which fails no condition, did or did not decide `step`.
function describeMatch({isExtremum}, step, id) {
    const outcome = JSON.stringify(step.outcome);
    const best = step.rules.filter((_, n) => isExtremum && JSON.stringify(step.parts[n]) === outcome);
    const winners = best.length ? best : step.rules;
    return winners.includes(id) ? WORDS.applies : say(WORDS.overridden, {rules: winners.join(", ")});
}

function truncateBlocks(entries, buildLines) {
    const lines = entries.slice(0, MAX_LISTED).flatMap(buildLines);
    return entries.length > MAX_LISTED ? [...lines, element("span", WORDS.andMore)] : lines;
}

// Return the lines for the `rules` of one evaluation, from the fewest failed conditions.
function listMissedRules(context, rules) {
    const {decision, step} = context;
    const isFailed = (test) => !passes(test, readOperand(context, columnOf(test)));
    const missed = rules.map((rule) => ({rule, failed: decision.tests[rule].filter(isFailed)}));
    return truncateBlocks(missed.sort((a, b) => a.failed.length - b.failed.length), ({rule, failed}) => {
        const id = decision.ids[rule];
        const heading = element("span", context.titles.length ? `${context.titles.join(", ")}: ` : "");
        heading.append(link(decision.section, ruleName(id), locateRule(decision, rule)));
        const texts = failed.map((test) => describeFailure(context, test));
        if (!failed.length) texts.push(step ? describeMatch(decision, step, id) : WORDS.applies);
        return [heading, ...texts.map((text) => element("span", text, "detail"))];
    });
}

// `inputs` is null if the case is invalid, and `steps` is undefined if it is in a gap.
function showWhyNot(inputs, steps) {
    goalAnswer.replaceChildren();
    const goal = goals[goalField.value];
    if (!goal) return;
    const {decision, rules} = goal;
    const testsOnlyInputs = !decision.nouns.length && [...decision.operands.values()].every(([, step]) => step === null);
    if (!inputs || !(steps || testsOnlyInputs)) return goalAnswer.append(element("span", WORDS.unanswered));
    const evaluations = listItemSteps(decision, steps?.[decision.name]);
    goalAnswer.append(...truncateBlocks(evaluations, (item) => listMissedRules({...item, decision, steps, inputs}, rules)));
}

goals.forEach(({text}, index) => goalField.add(new Option(text, index)));
whyNot.hidden = goals.length < 2;
