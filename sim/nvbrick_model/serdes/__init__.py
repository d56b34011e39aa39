"""SerDes words of any width, and L1's words within them (L7)."""

from .gearbox import Gearbox
from .word_finder import CutWord, WordFinder

__all__ = ["CutWord", "Gearbox", "WordFinder"]
