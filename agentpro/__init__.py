"""Language models that play RLCard games, learn in words, and are measured honestly.

The names in `__all__`, which __init__.pyi lists, are the public API; every submodule is private.
"""

import lazy_loader

__version__ = "0.1.0"

# Loaded on first use, so that `import agentpro` and `agentpro --help` stay quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
