"""Generated automata, samples and trained networks, and the grammars of a few real languages."""

import re
from itertools import groupby, product
from random import Random

import lark

SYMBOLS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
TOKEN_GRAMMARS = {
    "JSON": """
start: value
value: "STRING" | "NUMBER" | "true" | "false" | "null" | array | object
array: "[" (value ("," value)*)? "]"
object: "{" (pair ("," pair)*)? "}"
pair: "STRING" ":" value
%ignore " "
""",
    "S-expressions": """
start: "atom" | "'" start | "(" start* ")" | "(" start+ "." start ")"
%ignore " "
""",
    "arithmetic": """
start: term | start ("+" | "-") term
term: factor | term ("*" | "/") factor
factor: "-" factor | atom ("^" factor)?
atom: "num" | "id" | "(" start ")" | "id" "(" (start ("," start)*)? ")"
%ignore " "
""",
    "nested tags": """
start: "<div>" (start | "text")* "</div>" | "<p>" inline* "</p>" | "<ul>" item+ "</ul>"
item: "<li>" (start | inline)* "</li>"
inline: "text" | "<br/>" | "<b>" inline* "</b>"
%ignore " "
""",
}


def _odd_runs(text):
    return "".join(symbol for symbol, run in groupby(text) if len(list(run)) % 2)


def _is_balanced(text):
    while text != (shorter := text.replace("()", "").replace("[]", "")):
        text = shorter
    return not text


# Each has its symbols, its test, and the states of its least machine with the final one.
NETWORK_LANGUAGES = {
    "Tomita 1": ("01", lambda s: "0" not in s, 2),
    "Tomita 2": ("01", lambda s: s == "10" * (len(s) // 2), 3),
    "Tomita 3": ("01", lambda s: "10" not in _odd_runs(s), 5),
    "Tomita 4": ("01", lambda s: "000" not in s, 4),
    "Tomita 5": ("01", lambda s: s.count("0") % 2 == s.count("1") % 2 == 0, 5),
    "Tomita 6": ("01", lambda s: (s.count("0") - s.count("1")) % 3 == 0, 4),
    "Tomita 7": ("01", lambda s: bool(re.fullmatch("0*1*0*1*", s)), 5),
    "Dyck-1": ("()", _is_balanced, 2),
    "Dyck-2": ("()[]", _is_balanced, 2),
}


class Automaton:
    """Holds the next state for each state and symbol, where a missing one rejects."""

    def __init__(self, moves, accepting, symbols):
        self.moves, self.accepting, self.symbols = moves, accepting, symbols

    @classmethod
    def complete(cls, states, symbols, seed):
        """Draw every move evenly, and let half of the states accept."""
        rng, symbols = Random(seed), SYMBOLS[:symbols]
        moves = [{symbol: rng.randrange(states) for symbol in symbols} for _ in range(states)]
        return cls(moves, set(rng.sample(range(states), states // 2)), symbols)

    @classmethod
    def sparse(cls, states, symbols, seed):
        """Draw an automaton with a few moves from each state, as in the StaMinA competition."""
        rng, symbols, moves = Random(seed), SYMBOLS[:symbols], [{} for _ in range(states)]

        def link(source, target):
            moves[source][rng.choice([s for s in symbols if s not in moves[source]])] = target

        for state in range(1, states):
            link(
                rng.choice([s for s in range(state) if len(moves[s]) < min(3, len(symbols))]), state
            )
        for state in range(states):
            for _ in range(min(len(symbols) - len(moves[state]), rng.choice([1, 1, 2, 3]))):
                link(state, rng.randrange(states))
        return cls(moves, set(rng.sample(range(states), states // 2)), symbols)

    def __call__(self, text):
        state = 0
        for symbol in text:
            if (state := self.moves[state].get(symbol)) is None:
                return False
        return state in self.accepting

    def as_grammar(self):
        names = ["start", *(f"q{state}" for state in range(1, len(self.moves)))]
        return "".join(
            f"{names[state]}: "
            + " | ".join(
                [f'"{s}" {names[t]}' for s, t in own.items()] + [""] * (state in self.accepting)
            )
            + "\n"
            for state, own in enumerate(self.moves)
        )

    def traces(self, count, seed):
        """Return strings as StaMinA draws them: random walks, and edited walks that fail."""
        rng, found = Random(seed), []
        while len(found) < count:
            text = self._walk(rng)
            if len(found) % 2:
                text = self._edited(text, rng)
            if self(text) == (len(found) % 2 == 0):
                found.append((text, self(text)))
        return found

    def _walk(self, rng):
        state, text = 0, ""
        while len(text) < 100:
            own = self.moves[state]
            if state in self.accepting and rng.random() < 1 / (1 + 2 * len(own)):
                break
            text += (symbol := rng.choice(list(own)))
            state = own[symbol]
        return text

    def _edited(self, text, rng):
        for _ in range(1 + sum(rng.random() < 0.2 for _ in range(10))):
            at, new = rng.randint(0, len(text)), rng.choice(self.symbols)
            text = text[:at] + rng.choice([new + text[at:], new + text[at + 1 :], text[at + 1 :]])
        return text


def trained_network(name, cell, steps=1_500, length=14, seed=0):
    """Return a GRU or an LSTM that has learned to label each prefix of strings up to `length`."""
    import torch

    symbols, accepts, _ = NETWORK_LANGUAGES[name]

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = torch.nn.Embedding(len(symbols), 8)
            self.cell = getattr(torch.nn, cell)(8, 32, batch_first=True)
            self.head = torch.nn.Linear(32, 1)

        def forward(self, tokens):
            return self.head(self.cell(self.embedding(tokens))[0]).squeeze(-1)

    rng = Random(seed)
    torch.manual_seed(seed)
    pool = [_training_string(name, length, rng) for _ in range(6_000)]
    tokens = torch.tensor([list(map(symbols.index, text)) for text in pool])
    labels = torch.tensor([[accepts(text[: n + 1]) for n in range(length)] for text in pool]) * 1.0
    network = Network()
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(steps):
        batch = torch.randint(len(pool), (128,))
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            network(tokens[batch]), labels[batch]
        ).backward()
        optimizer.step()
    return network


def trained_transformer(name, length=12, positions=32, most_steps=8_000, seed=0):
    """Return an encoder that has learned a language on all strings up to `length`, and its errors.

    Its number 0 is padding, and its last positions are never trained.
    """
    import torch

    symbols, accepts, _ = NETWORK_LANGUAGES[name]

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.places = torch.nn.Embedding(positions, 32)
            self.symbols = torch.nn.Embedding(len(symbols) + 1, 32, padding_idx=0)
            torch.nn.init.normal_(self.places.weight, std=0.02)
            layer = torch.nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True)
            self.layers = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
            self.head = torch.nn.Sequential(
                torch.nn.Linear(32, 64), torch.nn.GELU(), torch.nn.Linear(64, 1)
            )

        def forward(self, tokens, mask):
            states = self.symbols(tokens) + self.places(torch.arange(tokens.shape[1]))
            states = self.layers(states, src_key_padding_mask=~mask)
            return self.head((states * mask[..., None]).sum(1) / 4)[:, 0]

    torch.manual_seed(seed)
    texts = ["".join(word) for n in range(1, length + 1) for word in product(symbols, repeat=n)]
    tokens = torch.tensor([[symbols.find(c) + 1 for c in text.ljust(length)] for text in texts])
    labels = torch.tensor([accepts(text) for text in texts])
    lengths = (tokens > 0).sum(1)
    kinds, network, longest = 2 * lengths + labels, Encoder(), 4
    optimizer = torch.optim.AdamW(network.parameters(), 0.002)
    for _ in range(most_steps // 200):
        chances = (lengths <= longest) / kinds.bincount()[kinds]
        for batch in torch.multinomial(chances, 200 * 64, replacement=True).split(64):
            optimizer.zero_grad()
            scores = network(some := tokens[batch, :longest], some > 0)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, labels[batch] * 1.0)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
        with torch.no_grad():
            is_wrong = (network(tokens, tokens > 0) > 0) != labels
        if (errors := int(is_wrong.sum())) <= len(texts) // 1000 and longest == length:
            break
        if is_wrong[lengths <= longest].float().mean() < 0.02:  # counting is learned step by step
            longest = min(length, longest + 1)
    return network, errors


def _training_string(name, length, rng):
    """Draw a string that keeps to the language for a while, with a random symbol now and then."""
    symbols, accepts, _ = NETWORK_LANGUAGES[name]
    text, opened, noise = "", [], rng.choice([0, 0.1, 0.1, 1])
    while len(text) < length:
        options = [s for s in symbols if any(accepts(text + s + end) for end in ("", *symbols))]
        if name.startswith("Dyck"):
            options = [*symbols[::2], *opened[-1:] * len(symbols[::2])]
        text += (symbol := rng.choice(options if options and rng.random() >= noise else symbols))
        opened = [*opened, {"(": ")", "[": "]"}[symbol]] if symbol in "([" else opened[:-1]
    return text


def parses(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    except RuntimeError:  # Lark has found several whole parses, and fails to join them
        pass
    return True
