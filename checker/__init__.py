"""Checks a certificate against a model's file, and shares no code with the prover.

It needs only numpy and onnx, and runs alone as `python checker CERTIFICATE MODEL`. An auditor can
read it in this order:

- `document`: the file, and the three ways to fail
- `domain`: columns, and sets of their values
- `symbols`, `operators`, `trees`, `boosters`, `model`: the model as exact sums over its inputs
- `formula`, `claim`: what must never happen, and the same in words
- `intervals`, `curves`, `lines`: the lines around each unit, whatever their slopes
- `network`, `leaves`, `bounds`, `enclosing`: upper bounds that are rounded outward
- `proof`, `check`: the walk through the splits
"""
