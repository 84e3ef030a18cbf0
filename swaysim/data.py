"""Getting data in and out. The names in `data.pyi` load on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("swaysim", __file__)
