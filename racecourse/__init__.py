"""Race prediction strategies across tabular datasets.

`run` races them, `load` opens a stored run or a kept model, `error_bound` estimates a floor on the
error, and `compare` tests anyone's table of results. Each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
