"""Checks a certificate against an ONNX model, and shares no code with the prover.

It needs only numpy and onnx, and runs alone as `python checker CERTIFICATE MODEL`. An auditor can
read it in this order:

- `document`: the file, and the three ways to fail
- `domain`: columns, and sets of their values
- `symbols`, `operators`, `trees`, `model`: the model as exact sums over its inputs
- `formula`, `claim`: what must never happen, and the same in words
- `network`, `leaves`, `lines`, `bounds`: upper bounds that are rounded outward
- `proof`, `check`: the walk through the splits
"""
