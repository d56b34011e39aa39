"""Functional coverage: situations that the default link must be seen in, as Verilog conditions."""

RX, TX = "u.core.receive", "u.core.replay"
FRAMER, SUPERVISOR = "u.core.framer", "u.core.supervisor"
BRICK = "u.brick"

READER = f"{TX}.reader"
BEGINS = f"{READER}.begins"
ERROR = f"{RX}.incoming_0_error"
RUN = f"{FRAMER}.run_begins"


def _wiring() -> dict[str, str]:
    aligner, deskew = f"{BRICK}.receiver.aligner", f"{BRICK}.receiver.deskew"
    bins = {}
    for lane in range(8):
        for offset in range(16):
            bins[f"lane_{lane}_offset_{offset}"] = f"{aligner}.offset_{lane} == {offset}"
        for reverse in (0, 1):
            for invert in (0, 1):
                found = f"lane_reversed == {reverse} && lane_polarity[{lane}] == {invert}"
                bins[f"lane_{lane}_reversed_{reverse}_inverted_{invert}"] = found
    for cycles in range(15):
        delays = (f"{deskew}.delays[{5 * lane} +: 5] == {cycles}" for lane in range(8))
        bins[f"deskew_by_{cycles}"] = f"({' || '.join(delays)})"
    return {name: f"link_up && {condition}" for name, condition in bins.items()}


def _packets() -> dict[str, str]:
    bins = {}
    for flits in range(1, 19):
        sized = f"{BEGINS} && {FRAMER}.outgoing_0_length == {flits}"
        bins[f"first_sending_of_{flits}"] = f"{sized} && {READER}.number_0 == {READER}.unsent"
        bins[f"replay_of_{flits}"] = f"{sized} && {READER}.number_0 != {READER}.unsent"
    return bins


BINS = {
    **_wiring(),
    **_packets(),
    "source_pauses_inside_a_packet": "u.core.intake.in_packet && !s_axis_tvalid",
    "buffer_fills_inside_a_packet": "u.core.intake.in_packet && s_axis_tvalid && !s_axis_tready",
    "reader_stalls_on_a_last_beat": "m_axis_tvalid && m_axis_tlast && !m_axis_tready",
    "oversize_packet": "u.core.intake.oversize",
    "packet_numbers_run_out": f"{READER}.in_flight >= 124 && {READER}.in_flight < 128",
    "ack_is_held_back": f"link_up && {RX}.waiting > 128 && {RX}.ack != {RX}.accepted",
    "ack_overtakes_a_replay": f"link_up && {READER}.in_flight[7] && !{FRAMER}.rewind",
    "duplicate_is_dropped": f"{RX}.i_0_header && !{RX}.i_0_empty && !{RX}.begins",
    "error_after_a_kept_payload": f"{ERROR} && {RX}.keeping && {RX}.was_after_payload",
    "error_in_a_lone_header": f"{ERROR} && !{RX}.was_after_payload",
    "error_with_a_stalled_reader": f"{ERROR} && {RX}.waiting > 128",
    "error_during_own_run": f"{ERROR} && {FRAMER}.marking",
    "run_with_a_full_window": f"{RUN} && !s_axis_tready && {READER}.in_flight > 16",
    "run_across_the_number_wrap": f"{RUN} && {READER}.number_0[7] != {TX}.acks.oldest[7]",
    "request_during_a_run": f"{FRAMER}.run_request && {FRAMER}.marking",
    "retry_while_lost": f"link_up && {SUPERVISOR}.retry",
    "second_retry_while_lost": f"{SUPERVISOR}.retry && {SUPERVISOR}.retried",
    "idle_for_a_suspect_flit": f"{FRAMER}.suspect && {READER}.loaded",
    "idle_for_a_slower_clock": f"link_up && {FRAMER}.due_1",
    "muted_by_silence": f"link_up && !{SUPERVISOR}.may_send",
    "gives_up_on_silence": f"{SUPERVISOR}.silence[11]",
    "gives_up_on_errors": f"{SUPERVISOR}.losses[5]",
    "training_falls_back": f"{BRICK}.trainer.gave_up",
    "waits_for_the_far_end_to_notice": f"{BRICK}.trainer.heard && {BRICK}.trainer.hold",
    "epoch_ends_inside_a_packet": "u.core.intake.ending && u.core.intake.in_packet",
    "epoch_ends_before_a_stalled_reader": "epoch_ended && m_axis_tvalid && !m_axis_tready",
    "epoch_opens_late": f"link_up && {RX}.ack == 127 && {RX}.was_new_epoch && {RX}.waiting > 128",
    "stranger_while_up": "link_up && u.core.partner.stranger",
    "run_for_the_echo_alone": f"{FRAMER}.up && {FRAMER}.run_wanted && !{FRAMER}.echoed",
    "untagged_link": f"link_up && !{FRAMER}.tagged_",
    "version_mismatch": "version_mismatch",
    "lanes_mismatch": "lanes_mismatch",
    "serdes_reset_is_asked_for": "phy_reset_request",
}
