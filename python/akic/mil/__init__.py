"""Multi-instance learning: a label belongs to a bag of instances, such as a scene's regions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
