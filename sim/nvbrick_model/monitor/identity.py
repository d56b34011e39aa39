"""Joins the rules on knowing one's partner to the bounds on one receiver's framing (I1 to I6)."""

from ..deframer import Codeword
from ..tags import TagIdle, salt_of
from ..training import Epoch, Message
from .framing import Framing
from .partner_rules import PartnerRules
from .report import Report
from .tag_rules import TagRules
from .training_rules import TrainingRules


class IdentityRules:
    def __init__(self, report: Report, training: TrainingRules) -> None:
        self._training = training
        self._tags = TagRules(report)
        self._partner = PartnerRules(report, training.strangers)
        self._epoch = Epoch.NEW
        self._after_mark = False

    def on_frame(self, has_locked: bool) -> None:
        epoch, was = self._training.epochs.shown, self._epoch
        self._epoch = epoch
        if epoch == Epoch.NEW or (was, epoch) == (Epoch.RUNNING, Epoch.PAIRED):
            self._tags.end_epoch()
        if has_locked or epoch != was:
            self._partner.begin_training(running=epoch == Epoch.RUNNING)

    def follow_frames(self, framing: Framing) -> None:
        """Until the end is up, each frame that arrives may be the last that it hears (I1)."""
        own = self._training.message or Message()
        self._tags.expect({bool(own.identify & far.identify) for far in self._training.last_heard})
        self._update(framing)

    def on_up(self, salt: int, framing: Framing) -> None:
        self.follow_frames(framing)
        self._after_mark = False
        self._tags.on_up(salt)
        self._partner.on_up()
        self._update(framing)

    def on_arrival(self, tag_idle: TagIdle, framing: Framing, up: bool) -> None:
        """Take a sound tag idle."""
        if True not in self._tags.tagged:
            return
        sure = up and self._tags.tagged == {True} and framing.cannot_overlook()
        self._partner.on_arrival(tag_idle, self._tags.salt, sure)
        self._update(framing)
        if tag_idle.echoes and salt_of(tag_idle.tag) in self._partner.trusted_salts:
            framing.on_partner(sure)

    def on_codeword(self, codeword: Codeword, tag_idle: TagIdle | None, framing: Framing) -> None:
        header = codeword.header
        after_mark, self._after_mark = self._after_mark, header.is_mark
        closes_run = after_mark and not self._after_mark and not header.length
        self._tags.on_codeword(codeword, tag_idle, closes_run)
        if False not in self._tags.tagged:
            self._partner.on_header(begins_packet=bool(header.length))
        if tag_idle:
            self._partner.on_tag_idle(tag_idle)
        if closes_run:
            self._update(framing)

    def _update(self, framing: Framing) -> None:
        tagged = self._tags.tagged
        if self._epoch != Epoch.RUNNING:
            self._training.strangers.epoch_is_tagged = tagged
        salts = self._partner.trusted_salts if True in tagged else set()
        in_doubt = len(tagged) > 1 or (True in tagged and self._partner.in_doubt)
        framing.expect(tagged == {True}, salts | {0} if False in tagged else salts, in_doubt)
