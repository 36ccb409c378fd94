"""Show which parts of a photo were altered, from the camera's sensor pattern (PRNU).

The public names are listed in ``__init__.pyi`` and load on first use, so that ``--help`` is quick.
"""

import time

import lazy_loader

_IMPORTED_AT = time.time()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
