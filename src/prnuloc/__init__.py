"""Show which parts of a photo were altered, from the camera's sensor pattern (PRNU).

The public names are listed in ``__init__.pyi`` and load on first use, so that ``--help`` is quick.
"""

import time

_IMPORTED_AT = time.time()


def __getattr__(name: str) -> object:
    import lazy_loader  # Not before, or a command would spend its first moments deaf to Ctrl-C.

    load, listing, names = lazy_loader.attach_stub(__name__, __file__)
    globals().update(__getattr__=load, __dir__=listing, __all__=names)
    return names if name == "__all__" else load(name)


def __dir__() -> object:
    return __getattr__("__all__")
