"""The project's own benches as cases, each with its rules and with what it needs of a design."""

from collections.abc import Iterator
from typing import Any

from ..benches import frames
from ..benches.endpoint import (
    completer,
    epochs,
    exclusives,
    gangs,
    hardware,
    malformed,
    native,
    options,
    requester,
    stalls,
    unknowns,
)
from ..benches.endpoint.rig import HOME_BYTES, PAGE
from ..benches.switch import closing, forwarding, routes
from ..benches.switch import epochs as switch_epochs
from ..options import WHOLE_MEMORY
from .case import Case, Run, port, when
from .ports import Kind

LONGEST_TIMEOUT = 8192
# Memory for the fixed addresses, and then for 22 copies of up to 4 pages.
ROOMY_BYTES, VAST_BYTES = 2 * HOME_BYTES, 128 * PAGE

ROOM = when(lambda it: len(it.options.window) >= ROOMY_BYTES, "a window of 32 KiB or more")
MUCH_ROOM = when(lambda it: len(it.options.window) >= VAST_BYTES, "a window of 512 KiB or more")
WINDOW = when(lambda it: it.options.window != WHOLE_MEMORY, "a window that is not all")
ATOMICS = when(lambda it: it.options.atomics, "atomics")
NO_ATOMICS = when(lambda it: not it.options.atomics, "--no-atomics")
EXCLUSIVES = (
    when(lambda it: not it.options.sole_writer, "exclusives"),
    ATOMICS,
    port("m_axi_arlock"),
)
SOLE_WRITER = when(lambda it: it.options.sole_writer, "--sole-writer")
TIMEOUT = when(
    lambda it: 0 < it.options.timeout_cycles <= LONGEST_TIMEOUT,
    f"a time-out of {LONGEST_TIMEOUT:,} cycles or less",
)
GANG = when(lambda it: len(it.links) > 1, "several links")
FOUR_PORTS = when(lambda it: len(it.links) >= 4, "four ports or more")
ATOP, ABANDON, RESTART = port("s_axi_awatop"), port("abandon"), port("phy_restart")
ROUTES = tuple(
    port(f"route_{name}") for name in ("valid", "ready", "destination", "ingress", "mapped", "port")
)
DROPS, TIMEOUTS, RESETS = port("malformed_packets"), port("timeouts"), port("peer_resets")
REPLAYS, RECOVERIES = port("replays"), port("recoveries")

# A bench, its rules, and then its needs.
Row = tuple[Any, ...]

_FRAMES: list[Row] = [
    (frames.frames_of_any_length_cross_a_bad_cable, "A1 A2"),
    (frames.any_pattern_of_tkeep_arrives_unchanged, "A1 A2"),
    (
        frames.a_frame_cut_by_an_epoch_is_closed_and_flagged,
        "A3",
        *(ABANDON, port("epoch_ended"), port("m_axis_tuser")),
    ),
]

_ANY_ENDPOINT: list[Row] = [
    (completer.interleaved_chains_take_effect_in_order, "X5 X2-X4 X6 P1-P5 V1-V3"),
    (completer.responses_pass_requests_that_have_no_credits, "V4"),
    (completer.the_target_is_asked_for_the_covered_bytes_only, "X5 P4 P5", ROOM),
    (completer.a_target_may_wait_for_both_awvalid_and_wvalid, "AXI-wait"),
    (completer.void_and_broken_requests_touch_nothing, "X4 X2"),
    (completer.an_atomic_writes_only_when_it_should, "X6", ATOMICS),
    (completer.each_bit_decides_an_atomic, "X6", ATOMICS),
    (completer.a_slow_channel_of_the_target_is_not_overtaken, "X5"),
    (completer.a_long_stream_of_responses_has_its_spare_idles, "F6"),
    (completer.all_256_tags_are_served_and_the_credits_return, "V3 X1", ROOM),
    (unknowns.unknown_bytes_from_the_memory_stay_off_the_wire, "P7", ATOMICS),
    (malformed.malformed_packets_are_dropped_and_counted, "P6", DROPS, ROOM),
    (malformed.a_malformed_request_keeps_its_ae_flit_and_closes_its_chain, "P6 P3", ROOM),
    (malformed.packets_with_no_room_are_dropped_whole, "P6 V1", DROPS, MUCH_ROOM),
    (exclusives.atomics_lose_no_local_write, "X7", *EXCLUSIVES),
    (exclusives.a_retry_compares_again, "X7", *EXCLUSIVES),
    (exclusives.an_atomic_is_not_tried_again_for_an_epoch_that_has_ended, "X8 X7", *EXCLUSIVES),
    (exclusives.a_memory_without_exclusives_has_its_atomics_refused, "X7", *EXCLUSIVES),
    (exclusives.an_atomic_that_never_wins_gets_slverr, "X7", *EXCLUSIVES, TIMEOUT),
    (options.only_the_window_can_be_touched, "X5", WINDOW),
    (options.a_sole_writer_needs_no_exclusives, "X7", SOLE_WRITER),
    (epochs.the_completer_begins_nothing_of_an_ended_epoch, "X8 X9", ROOM),
    (epochs.an_epoch_may_end_while_the_link_is_full, "X9 E6", ROOM),
    (stalls.an_atomics_write_does_not_begin_once_the_link_has_fallen, "X8", ATOMICS, RESTART),
    (stalls.no_access_begins_while_the_link_is_down, "X8", RESTART),
    (stalls.a_memory_that_hangs_is_not_called_busy, "X11"),
    (stalls.an_end_without_identify_gets_no_busy, "X11"),
    (gangs.each_port_of_a_gang_uses_its_own_link, "G1", GANG),
    (gangs.a_port_of_a_gang_goes_round_a_dead_link, "G2", GANG),
]

_AXI_ENDPOINT: list[Row] = [
    (requester.bursts_survive_small_credits_and_shuffled_responses, "X5 X1-X3 P1-P5 V1"),
    (requester.a_read_asks_for_its_own_bytes_only, "P4"),
    (requester.flits_are_sent_only_when_needed, "P3 P5 X3"),
    (requester.illegal_bursts_get_slverr_and_all_their_beats, "ports"),
    (requester.a_fixed_burst_of_over_16_beats_is_illegal, "ports"),
    (requester.every_axi_atomic_reaches_the_peer, "X6", ATOP),
    (requester.other_atomics_get_slverr, "ports", ATOP),
    (requester.an_atomic_may_take_the_last_read_slot, "X6", ATOP),
    (requester.requests_wait_for_the_link, "ports"),
    (requester.a_manager_that_takes_no_responses_holds_up_nothing_else, "V4"),
    (requester.a_write_that_pauses_holds_up_no_read, "V4"),
    (options.a_completer_without_atomics_refuses_them, "X7", NO_ATOMICS, ATOP),
    (malformed.a_wrong_response_leaves_its_tag_outstanding, "P6 X1", DROPS),
    (malformed.fields_that_mean_nothing_are_ignored, "P1", DROPS),
    (hardware.axi_master_reaches_axi_ram_from_both_ends, "X5", MUCH_ROOM),
    (
        hardware.bursts_survive_stalls_bit_errors_and_an_outage,
        "X5 R6 T11",
        REPLAYS,
        RECOVERIES,
        TIMEOUTS,
    ),
    (hardware.every_axi_atomic_is_computed, "X6", ATOP, ATOMICS),
    (hardware.atomics_happen_once_under_replay, "X6 R2", ATOP, ATOMICS, REPLAYS),
    (hardware.errors_arrive_and_the_worst_wins, "X3"),
    (hardware.exclusives_never_get_exokay, "ports", ATOP, ATOMICS),
    (hardware.b_follows_the_last_remote_b, "X3"),
    (hardware.reads_and_writes_keep_the_order_in_which_they_were_accepted, "X5"),
    (epochs.a_peer_reset_or_abandon_fails_what_is_outstanding, "X8 P3", ABANDON, RESETS, TIMEOUTS),
    (epochs.a_burst_that_spans_a_reset_writes_nothing_after_the_gap, "X4 X8"),
    (epochs.a_reset_in_the_middle_of_traffic_leaves_no_trace, "X8", ROOM),
    (epochs.a_time_out_fails_everything_until_the_cable_is_back, "X10", TIMEOUT, TIMEOUTS),
    (stalls.a_far_memory_that_hangs_gets_slverr_until_it_recovers, "X10", TIMEOUT, TIMEOUTS),
    (stalls.slow_memories_at_both_ends_are_no_failure, "X11", TIMEOUT, TIMEOUTS),
    (stalls.a_failure_is_not_told_before_the_peer_is_ready, "X8 X11", TIMEOUT, TIMEOUTS, ABANDON),
]

_NATIVE_ENDPOINT: list[Row] = [
    (native.native_requests_come_back_with_their_tags, "X1 X2 X5 P1-P5"),
    (native.a_flush_reports_on_the_posted_writes_before_it, "X3 X8"),
    (native.a_native_user_who_takes_no_responses_holds_up_no_completer, "V4"),
    (native.a_native_chain_keeps_to_one_destination, "X3"),
    (native.a_malformed_native_request_gets_slverr, "ports"),
    (native.a_malformed_posted_fails_its_chain, "X3"),
    (native.a_native_source_may_pause_inside_a_request, "V4"),
]

_SWITCH: list[Row] = [
    (forwarding.every_port_reaches_every_port_unchanged, "S1", REPLAYS),
    (forwarding.each_hop_has_its_own_ae_flits, "S1 P3", FOUR_PORTS),
    (forwarding.equal_tags_and_sources_go_back_to_their_own_senders, "S3 X1"),
    (forwarding.interleaved_chains_keep_their_own_status, "S3 X3"),
    (forwarding.responses_pass_blocked_requests_in_a_switch, "S4 V4", FOUR_PORTS),
    (forwarding.a_switch_drops_malformed_packets_at_the_port, "P6", FOUR_PORTS, DROPS),
    (forwarding.void_requests_stay_void_across_a_switch, "S1 X2"),
    (routes.each_port_has_its_own_table, "S1", FOUR_PORTS, *ROUTES),
    (routes.a_request_with_no_route_gets_decerr, "S2", FOUR_PORTS, *ROUTES),
    (routes.a_source_that_is_too_large_gets_decerr, "S3"),
    (routes.a_chain_that_was_unmapped_for_a_while_fails, "S2", *ROUTES),
    (routes.a_chain_that_was_routed_elsewhere_for_a_while_fails, "S2", FOUR_PORTS, *ROUTES),
    (closing.a_failure_waits_for_the_writes_beyond_the_switch, "S5", RESTART),
    (closing.a_switch_closes_the_open_chains_of_an_ended_epoch, "S5", FOUR_PORTS, ABANDON, *ROUTES),
    (closing.a_chain_that_a_malformed_request_ended_is_closed_too, "S5 P6", RESTART, DROPS),
    (closing.a_rerouted_chain_is_answered_after_its_writes, "S2", FOUR_PORTS, *ROUTES),
    (
        closing.a_hung_memory_behind_a_switch_fails_only_its_own_requests,
        "X10 X11",
        *(FOUR_PORTS, TIMEOUT, TIMEOUTS),
    ),
    (switch_epochs.resets_fail_only_what_uses_their_links, "S4", ABANDON),
    (switch_epochs.retraining_within_an_epoch_fails_nothing, "S4", RESTART, RECOVERIES),
    (switch_epochs.a_chain_across_a_reset_on_either_hop_fails, "X4"),
    (switch_epochs.no_late_response_reaches_a_new_life, "X9", FOUR_PORTS),
    (switch_epochs.a_dead_port_gets_slverr_and_wedges_nothing, "S2", FOUR_PORTS, TIMEOUT, TIMEOUTS),
    (switch_epochs.a_port_with_no_cable_gets_slverr, "S2", TIMEOUT),
    (switch_epochs.a_reset_of_the_switch_restores_its_routes, "S1", FOUR_PORTS, *ROUTES),
]


def _cases(rows: list[Row], *kinds: Kind) -> Iterator[Case]:
    for bench, rules, *needs in rows:

        async def script(run: Run, bench: Any = bench) -> None:
            await bench.func(run.dut)

        yield Case(bench.name, rules, script, tuple(needs), kinds)


BENCHES = [
    *_cases(_FRAMES, Kind.FRAMES),
    *_cases(_AXI_ENDPOINT, Kind.ENDPOINT),
    *_cases(_NATIVE_ENDPOINT, Kind.NATIVE),
    *_cases(_ANY_ENDPOINT, Kind.ENDPOINT, Kind.NATIVE),
    *_cases(_SWITCH, Kind.SWITCH),
]
