"""An end's own epoch tag, and what it knows of its partner's (I1, I4 to I6)."""

from hashlib import blake2s

from ..tags import TAG_BITS, TagIdle, salt_of


class Recognition:
    def __init__(self, identity: int) -> None:
        self.tag: int | None = None
        self.partner: int | None = None
        self._identity = identity
        self._last_tag = 0

    def forget(self) -> None:
        self.tag = self.partner = None

    def draw(self, *circumstances: int) -> int:
        """The tag of this epoch, which the first call makes from `circumstances` (I1)."""
        tag = last_tag = self._last_tag
        if self.tag is None:
            # With a salt of 0, the headers of an untagged link would pass for this end's.
            while salt_of(tag) in (0, salt_of(last_tag)):
                text = repr((self._identity, tag, circumstances)).encode()
                tag = int.from_bytes(blake2s(text, digest_size=TAG_BITS // 8).digest(), "little")
            self.tag = self._last_tag = tag
        return tag

    def tag_idle(self) -> TagIdle:
        """What the end sends now (I4)."""
        if self.partner is None:
            return TagIdle(self._last_tag)
        return TagIdle(self._last_tag, echo=salt_of(self.partner), echoes=1)

    def is_from_stranger(self, tag_idle: TagIdle) -> bool:
        """I6."""
        wrong_echo = tag_idle.echoes and tag_idle.echo != salt_of(self._last_tag)
        return bool(wrong_echo) or self.partner not in (None, tag_idle.tag)
