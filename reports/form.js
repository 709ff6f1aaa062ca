
// Runs the rules' JSON export on the values in the form. A missing value is null.

const RELATIONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};
const QUANTIFIERS = { "at least": ">=", "at most": "<=", exactly: "=" };

function holds(test, values) {
  const inner = (item) => holds(item, values);
  if (typeof test === "boolean") return test;
  if ("flag" in test) return values.get(test.flag) === 1;
  if ("missing" in test) return values.get(test.missing) === null;
  if ("concept" in test) return values.get(test.concept);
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
  let total = 0;
  for (const [weight, source] of test.sum) {
    total += weight * (typeof source === "string" ? (values.get(source) ?? NaN) : inner(source));
  }
  return !Number.isNaN(total) && RELATIONS[test.relation](total, test.bound);
}

function leafOf(rules, values) {
  for (const { name, test } of rules.concepts) values.set(name, holds(test, values));
  let at = 0;
  while ("if" in rules.nodes[at]) {
    const node = rules.nodes[at];
    at = holds(node.if, values) ? node.then : node.else;
  }
  return at;
}

// Equates the same texts as Python's casefold, which keeps the dotless i apart from I.
function folded(text) {
  return text.trim().replace(/[^ı]/gu, (char) => char.toLowerCase().toUpperCase().toLowerCase());
}

// Mirrors Categories.read. A feature has its declared `values`, or else those that are `tested`.
function categoryOf({ values, tested }, text) {
  const names = values ?? tested;
  if (names.includes(text)) return text;
  if (!text.trim()) return names.some((name) => !name.trim()) ? text : null;
  const key = folded(text);
  let matches = names.filter((name) => folded(name) === key);
  if (matches.length > 1 || !values) matches = matches.filter((name) => name.trim() === text.trim());
  return matches.length === 1 ? matches[0] : text;
}

function valueOf(feature, { value, dataset }) {
  if (value === "") return null;
  if (dataset.kind === "Category") return categoryOf(feature, value);
  return Number(dataset.kind === "Boolean" ? value === "true" : value);
}

function isOutside({ range, or_missing }, value) {
  if (!range) return false;
  return value === null ? !or_missing : value < range[0] || value > range[1];
}

function answer(rules, fields) {
  const values = new Map(rules.features.map((each, at) => [each.name, valueOf(each, fields[at])]));
  const unreadable = rules.features.find((_, at) => fields[at].validity.badInput);
  if (unreadable) return { text: `${unreadable.name} is not a number.` };
  const outside = rules.features.find((feature) => isOutside(feature, values.get(feature.name)));
  if (outside && rules.only_within_ranges) {
    return { text: `No class: ${outside.name} must be from ${outside.range.join(" to ")}.` };
  }
  const leaf = leafOf(rules, values);
  const number = rules.nodes.slice(0, leaf + 1).filter((node) => "class" in node).length;
  return { leaf, text: `Rule ${number} fires: ${rules.nodes[leaf].class}` };
}

function show({ leaf, text }) {
  const row = document.querySelector(`#rules tr[data-node="${leaf}"]`);
  document.querySelector("#rules .chosen")?.classList.remove("chosen");
  if (document.activeElement.closest("#case")) row?.classList.add("chosen");
  const verdict = Object.assign(document.createElement("b"), { textContent: text });
  const condition = row?.querySelector("code").cloneNode(true) ?? "";
  document.getElementById("answer").replaceChildren(verdict, condition);
}

const form = document.getElementById("case");
if (form) {
  const rules = JSON.parse(document.getElementById("program").textContent);
  const update = () => show(answer(rules, form.querySelectorAll("[data-kind]")));
  form.addEventListener("input", update);
  update();
}
