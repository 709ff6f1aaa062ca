
// Runs the rules' JSON export on the values in the form. A missing value is null.

const RELATIONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};
const NUMBER = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;
const QUANTIFIERS = { "at least": ">=", "at most": "<=", exactly: "=" };

function holds(test, values) {
  const inner = (item) => holds(item, values);
  if (typeof test === "boolean") return test;
  if ("flag" in test) return values.get(test.flag) === 1;
  if ("missing" in test) return values.get(test.missing) === null;
  if ("concept" in test) return values.get(test.concept);
  if ("highest" in test) {
    const own = values.get(test.highest);
    const others = values.scores.filter((name) => name !== test.highest);
    return others.every((name) => own - values.get(name) >= test.by);
  }
  if ("not" in test) return !inner(test.not);
  if ("and" in test) return test.and.every(inner);
  if ("or" in test) return test.or.some(inner);
  if ("of" in test) {
    return RELATIONS[QUANTIFIERS[test.quantifier]](test.of.filter(inner).length, test.count);
  }
  if ("category" in test) {
    const value = values.get(test.category);
    return value !== null && (test.in ?? test["not in"]).includes(value) === "in" in test;
  }
  const total = "sum" in test ? added(0, test.sum, values) : divided(test, values);
  return !Number.isNaN(total) && RELATIONS[test.relation](total, test.bound);
}

function divided({ dividend, divisor }, values) {
  return added(0, dividend, values) / (added(0, divisor, values) || NaN);
}

function added(total, terms, values) {
  for (const term of terms) {
    const [weight, source] = Array.isArray(term) ? term : [term, true];
    const name = typeof source === "string" ? source : source.score;
    total += weight * (name ? (values.get(name) ?? NaN) : holds(source, values));
  }
  return total;
}

function pointsOf(line, values) {
  if (Array.isArray(line)) return line.find((band) => holds(band.if, values))?.points ?? 0;
  const units = ((values.get(line.feature) ?? line.knot) - line.knot) * (line.side === "below" ? -1 : 1);
  return line.points * (line.side ? Math.max(units, 0) : units);
}

function outcomeOf(leaf, values) {
  if ("class" in leaf) return leaf.class ?? "no answer";
  const total = added(leaf.value, leaf.plus, values);
  return Number.isNaN(total) ? "no number, as a value is missing" : Number(total.toPrecision(15));
}

function leafOf(rules, values) {
  for (const { name, test } of rules.concepts) values.set(name, holds(test, values));
  values.scores = (rules.scores ?? []).map(({ name, base, lines }) => {
    values.set(name, lines.reduce((total, line) => total + pointsOf(line, values), base));
    return name;
  });
  let at = 0;
  while ("if" in rules.nodes[at]) {
    const node = rules.nodes[at];
    at = holds(node.if, values) ? node.then : node.else;
  }
  return at;
}

function valueOf({ value, dataset }) {
  if (dataset.kind === "Category") return value === "" ? null : value;
  if (!value.trim()) return null;
  if (dataset.kind === "Boolean") return Number(value === "true");
  return NUMBER.test(value) && Number.isFinite(Number(value)) ? Number(value) : NaN;
}

// Returns what a user should know about one field's value, or "" if there is nothing to say.
function remarkOn({ values, or_missing, range, seen, named }, value, isTyped) {
  if (Number.isNaN(value)) return "Not a number. Type only digits and a point, as in 5000.5.";
  if (value === null) {
    if (seen ? seen.gaps : or_missing) return "Empty, so it counts as missing.";
    return `Empty, so it counts as missing, which ${seen ? "no row is" : "the rules do not expect"}.`;
  }
  if (isTyped && named?.includes(value) === false) {
    return "The rules do not name this category, so check its spelling and letter case.";
  }
  if (typeof value === "string") return values?.includes(value) === false ? "No known category." : "";
  const [low, high] = seen?.range ?? range ?? [value, value];
  if (value >= low && value <= high) return "";
  return `${seen?.range ? "The data lies" : "The rules' range lies"} between ${low} and ${high}.`;
}

function isOutside({ range, or_missing }, value) {
  if (!range) return false;
  return value === null ? !or_missing : value < range[0] || value > range[1];
}

function answer(rules, values) {
  const unreadable = rules.features.find(({ name }) => Number.isNaN(values.get(name)));
  if (unreadable) return { text: `No answer: ${unreadable.name} is not a number.` };
  const outside = rules.features.find((feature) => isOutside(feature, values.get(feature.name)));
  if (outside && rules.only_within_ranges) {
    return { text: `No class: ${outside.name} must be from ${outside.range.join(" to ")}.` };
  }
  const leaf = leafOf(rules, values);
  const number = rules.nodes.slice(0, leaf + 1).filter((node) => !("if" in node)).length;
  const points = values.scores.map((name) => `${name} = ${Number(values.get(name).toPrecision(12))}`);
  const text = `Rule ${number} fires: ${outcomeOf(rules.nodes[leaf], values)}`;
  return { leaf, text, points: points.join(", ") };
}

function show({ leaf, text, points }, doubted) {
  const row = document.querySelector(`#rules tr[data-node="${leaf}"]`);
  document.querySelector("#rules .chosen")?.classList.remove("chosen");
  if (document.activeElement.closest("#case")) row?.classList.add("chosen");
  const condition = row?.querySelector("code").cloneNode(true) ?? "";
  const caveat = doubted.length ? element("small", `See the note at ${doubted.join(", ")}.`) : "";
  const scores = points ? element("span", points) : "";
  document.getElementById("answer").replaceChildren(element("b", text), condition, scores, caveat);
}

function update(rules, fields) {
  const [values, doubted] = [new Map(), []];
  for (const [at, feature] of rules.features.entries()) {
    const value = valueOf(fields[at]);
    const remark = remarkOn(feature, value, fields[at].tagName === "INPUT");
    values.set(feature.name, value);
    fields[at].setAttribute("aria-invalid", Number.isNaN(value));
    document.getElementById(`note-${at}`).textContent = remark;
    if (remark) doubted.push(feature.name);
  }
  show(answer(rules, values), doubted);
}

const form = document.getElementById("case");
if (form) {
  const rules = JSON.parse(document.getElementById("program").textContent);
  keepCurrent(form, () => update(rules, form.querySelectorAll("[data-kind]")));
}
