
// Runs a machine on the string in its field, as Alphabet.word and BTRNN.forward do.

function spelled(symbols, text) {
  const longestFirst = [...symbols.keys()].sort((a, b) => symbols[b].length - symbols[a].length);
  const rests = new Map([[text.length, []]]); // from where the rest of the text can be spelled
  for (let at = text.length - 1; at >= 0; at--) {
    const fits = (n) => text.startsWith(symbols[n], at) && rests.has(at + symbols[n].length);
    const symbol = longestFirst.find(fits);
    if (symbol !== undefined) rests.set(at, [symbol, ...rests.get(at + symbols[symbol].length)]);
  }
  return rests.get(0) ?? null;
}

function wordOf(symbols, spaces, text) {
  const pieces = [...spaces].reduce((found, space) => found.flatMap((p) => p.split(space)), [text]);
  const parts = pieces.map((piece) => spelled(symbols, piece));
  return parts.includes(null) ? null : parts.flat();
}

function normal(symbols, classes, text) {
  const has = (edges, character) => edges.filter((edge) => edge <= character.codePointAt(0)).length % 2;
  return [...text].map((c) => symbols[classes.findIndex((edges) => has(edges, c))] ?? c).join("");
}

function run({ symbols, classes, spaces, links, testsTop, final }, text) {
  const word = wordOf(symbols, spaces, normal(symbols, classes, text));
  if (!word && classes.length) return ["Rejected", "It has a character that the machine never reads."];
  if (!word) return ["Rejected", `It cannot be spelled with ${symbols.map((s) => `"${s}"`).join(", ")}.`];
  const [states, stack] = [[0], []];
  const path = () => states.map((state) => (state === final ? "final" : `s${state}`)).join(" → ");
  for (const [at, symbol] of [...word, symbols.length].entries()) {
    const top = testsTop ? (stack.at(-1) ?? 0) : 0;
    const link = links.find((l) => l.symbol === symbol && l.state === states.at(-1) && l.top === top);
    const place = at < word.length ? `symbol ${at + 1}, "${classes.length ? [...text][at] : symbols[symbol]}"` : "the end";
    if (!link) return ["Rejected", `${path()}, which has no link for ${place}.`];
    if (link.popped && stack.pop() !== link.popped) {
      return ["Rejected", `${path()}, where the stack does not fit ${place}.`];
    }
    if (link.pushed) stack.push(link.pushed);
    states.push(link.next);
  }
  if (stack.length) return ["Rejected", `${path()}, and the stack is not empty.`];
  return [states.at(-1) === final ? "Accepted" : "Rejected", path()];
}

const stringField = document.getElementById("string");
if (stringField) {
  const machine = JSON.parse(document.getElementById("program").textContent);
  keepCurrent(stringField, () => {
    const [verdict, detail] = run(machine, stringField.value);
    document.getElementById("answer").replaceChildren(element("b", verdict), element("code", detail));
  });
}

document.getElementById("full-size")?.addEventListener("change", ({ target }) => {
  const figure = target.closest("section").querySelector(".diagram");
  figure.style.maxHeight = target.checked ? "80vh" : "";
  figure.querySelector("svg").style.maxWidth = target.checked ? "none" : "";
  figure.querySelector(".node").scrollIntoView({ block: "center", inline: "start" });
});
