"""Seeded Datalog programs that are safe and stratified, in the syntax that clingo shares."""

import random

import clingo

CONSTANTS = ["a", "b", "c", "0", "1", "2", "-3"]


def random_program(seed, *, plain=False):
    """A `plain` program is positive and not recursive, and has no facts or comparisons."""
    rng = random.Random(seed)
    arities = {f"e{n}": rng.choice([1, 2, 2] if plain else [0, 1, 2, 2, 3, 5]) for n in range(3)}
    arities |= {f"p{n}": rng.choice([1, 2] if plain else [0, 1, 2, 2, 3, 4, 5]) for n in range(4)}
    level = {
        name: 0 if name[0] == "e" else 1 + int(name[1]) // (1 if plain else 2) for name in arities
    }

    def atom(name, choices):
        arguments = [
            rng.choice(choices if rng.random() < 0.9 else CONSTANTS) for _ in range(arities[name])
        ]
        return f"{name}({', '.join(arguments)})" if arguments else name

    lines = (
        [] if plain else [f"{atom(name, CONSTANTS)}." for name in rng.choices([*arities][:4], k=60)]
    )
    for head in [name for name in arities if level[name]] * 2:
        lower = [name for name in arities if level[name] < level[head]]
        usable = lower if plain else [name for name in arities if level[name] <= level[head]]
        body = [
            atom(rng.choice(usable), "XYZWV_"[3 * plain :])
            for _ in range(rng.randint(1, 3 - plain))
        ]
        bound = [name for name in "XYZWV" if name in "".join(body)] or ["a"]
        if not plain and rng.random() < 0.4:
            body.append("not " + atom(rng.choice(lower), [*bound, "_"]))
        if not plain and rng.random() < 0.4:
            x = rng.choice(bound)
            y = rng.choice(bound)
            relation = rng.choice(["<", "<=", "!=", "=", ">"])
            body.append(rng.choice([f"{x} {relation} {y}", f"2 * {x} - 1 {relation} {y} + 1"]))
        rng.shuffle(body)
        lines.append(f"{atom(head, bound)} :- {', '.join(body)}.")
    return "\n".join(lines) + "\n"


def clingo_closure(text):
    control = clingo.Control(["--warn=none"])
    control.add("base", [], text)
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        return {str(symbol).replace(",", ", ") for symbol in next(iter(models)).symbols(atoms=True)}
