"""Watching one end: it hands what the end sends and receives to the rules that they bear on."""

from collections.abc import Callable
from functools import cache

from ..deframer import Codeword
from ..pace import pace_of
from ..packet import Packet
from ..reach import reach_of
from ..tags import TagIdle
from ..training import WINDOW_UNIT, Epoch, Message
from .arrivals import Arrivals
from .decoder import Decoder
from .flit_rules import FlitRules
from .identity import IdentityRules
from .packet_rules import PacketRules
from .report import NEVER, Report
from .skip_rule import SkipRule
from .training_rules import Stage, TrainingRules


class EndWatcher:
    def __init__(
        self,
        lanes: int,
        report: Report,
        on_packet: Callable[[str, Packet], None] | None,
        arrivals: type[Arrivals] = Arrivals,
    ) -> None:
        self._at_pace = cache(report.deadlines.at_pace)
        self._report = report
        self._on_packet = on_packet
        self._training = TrainingRules(lanes, report)
        self._flits = FlitRules(report)
        self._identity = IdentityRules(report, self._training)
        self._packets = PacketRules(report, on_packet)
        self._decoder = Decoder(lanes, report.deadlines.cable, self, report)
        self._arrivals = arrivals(lanes, self._training, report)
        self._far_window = 0
        self._identifies = False
        self._receiver_stops_at = NEVER

    def face(self, far: "EndWatcher") -> None:
        self._training.far = far._training
        self._arrivals.far_sent = far._decoder.sent

    def sends(self, word: int) -> None:
        self._report.cycle += 1
        self._decoder.step(word)
        if self._report.cycle == self._receiver_stops_at:
            self._arrivals.stop_descrambling()
            self._flits = FlitRules(self._report)

    def receives(self, word: int) -> None:
        flit = self._arrivals.step(word)
        if flit is None:
            return
        framing = self._flits.framing
        stage = self._training.stage
        up = stage == Stage.UP
        if not up and stage >= Stage.READY:
            self._identity.follow_frames(framing)
            if self._arrivals.starts > 1:
                framing.on_another_start()
        codeword = framing.step(flit)
        if framing.deframer.tag_idle:
            self._identity.on_arrival(framing.deframer.tag_idle, framing, up)
            if framing.in_doubt:
                self._flits.excuse()
        if codeword is None:
            return
        sure = up and framing.sure_since is not None
        if codeword.good:
            self._training.epochs.on_good_header(sure)
            self._flits.on_good_arrival(codeword.header)
            for observer in self._report.observers:
                observer.on_service(1 + len(codeword.payload))
            self._packets.may_hear(codeword, sure)
        else:
            self._report.statistics.framing_losses += up
            self._report.statistics.doubtful_losses += up and not sure
            self._flits.on_bad_arrival()
            self._packets.on_bad_arrival()
            if up:
                fault = "a reserved length" if codeword.crc_is_right else "a bad CRC"
                self._report.event("error", fault if sure else f"{fault}, perhaps while lost")

    # The decoder's listener.

    def on_restart(self) -> None:
        self._stop_receiver_soon()
        self._training.on_restart()

    def on_frame(self, messages: list[Message], began: int) -> None:
        if messages[0].phase < self._training.stage:
            self._stop_receiver_soon()
        self._report.deadlines = self._at_pace(pace_of(messages[0]))
        self._training.on_frame(messages, began)
        self._identity.on_frame(has_locked=self._training.locked_at == began)

    def on_start(self) -> None:
        reach = reach_of(self._training.message or Message())  # the link's is no more
        self._decoder.remember(self._report.deadlines.at_reach(reach).cable)
        self._training.on_start()
        if self._training.epochs.shown == Epoch.RUNNING:
            self._packets.resume(self._report.deadlines.pipeline)
        else:  # E6: every epoch begins this way
            self._far_window = 0
            self._packets = PacketRules(self._report, self._on_packet)
            for observer in self._report.observers:
                observer.on_epoch()

    def on_zero(self) -> None:
        self._training.on_zero()

    def on_codeword(self, codeword: Codeword, tag_idle: TagIdle | None) -> bool:
        training = self._training
        if training.stage != Stage.UP:
            self._on_up()
        training.first_run.check(self._report.cycle)
        if codeword.header.is_mark:
            training.first_run.release()
        if self._identifies:
            training.strangers.restart.check(self._report.cycle)
            self._identity.on_codeword(codeword, tag_idle, self._flits.framing)
        self._flits.on_codeword(codeword, tag_idle is not None)
        return self._packets.on_codeword(codeword, self._far_window)

    def _on_up(self) -> None:
        training = self._training
        training.on_up()
        training.epochs.on_up()
        self._flits.on_up(self._report.deadlines.at_reach(training.link_reach), self._skip_rule())
        self._flits.framing.may_be_out_of_step = self._arrivals.may_be_out_of_step
        self._identity.on_up(self._decoder.salt, self._flits.framing)
        self._identifies = bool(training.message and training.message.identify)
        if not self._far_window or not self._identifies:  # R5: otherwise it stays for the epoch
            heard = max(far.window for far in training.last_heard) * WINDOW_UNIT
            self._far_window = max(self._far_window, heard)
        self._report.far_may_identify = any(far.identify for far in training.last_heard)

    def _skip_rule(self) -> SkipRule | None:
        """F6 binds the end only if each frame that it may have heard last asks for the same."""
        (skip, pace), *others = {(far.skip, pace_of(far)) for far in self._training.last_heard}
        return SkipRule(self._report, pace) if skip and not others else None

    def _stop_receiver_soon(self) -> None:
        """A receiver may take a few more flits after its transmitter has stopped."""
        if self._training.stage >= Stage.READY:
            self._receiver_stops_at = self._report.cycle + self._report.deadlines.pipeline
