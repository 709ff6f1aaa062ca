
// Runs a machine on the string in its field, as Alphabet.word and BTRNN.forward do.

function wordOf(symbols, text) {
  const tokens = text.split(/\s+/).filter(Boolean);
  const spacesCount = symbols.some((symbol) => !symbol.trim());
  const spellings = [tokens.join(""), tokens.map((token) => `${token} `).join("")];
  for (let rest of spacesCount ? [text] : [text, ...spellings]) {
    const word = [];
    for (let at; (at = symbols.findIndex((symbol) => rest.startsWith(symbol))) >= 0; word.push(at)) {
      rest = rest.slice(symbols[at].length);
    }
    if (!rest) return word;
  }
  return null;
}

function run({ symbols, links, testsTop, final }, text) {
  const word = wordOf(symbols, text);
  if (!word) return ["Rejected", `It cannot be spelled with ${symbols.map((s) => `"${s}"`).join(", ")}.`];
  const [states, stack] = [[0], []];
  const path = () => states.map((state) => (state === final ? "final" : `s${state}`)).join(" → ");
  for (const [at, symbol] of [...word, symbols.length].entries()) {
    const top = testsTop ? (stack.at(-1) ?? 0) : 0;
    const link = links.find((l) => l.symbol === symbol && l.state === states.at(-1) && l.top === top);
    const place = at < word.length ? `symbol ${at + 1}, "${symbols[symbol]}"` : "the end";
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
