"""Turn a trained neural network into rules that a person can read, a program can run and a solver
can check.

`__init__.pyi` lists the public names. Each loads on first use, so importing rulescope is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
