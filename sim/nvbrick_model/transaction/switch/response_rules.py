"""The rules for the responses that leave a switch (S1, S2)."""

from ..fields import Status
from ..messages import Request, Response
from .passage import Passage
from .port import PortWatch


def check_response(passage: Passage, response: Response) -> None:
    violation, status = passage.ingress.violation, response.status
    answers = [departure.response for departure in passage.departures if departure.response]
    errors = passage.errors()
    if not answers and (egress := _open_onward(passage)):
        expected = f"the response to {passage} to follow its chain's writes on link {egress.number}"
        violation("S2", expected, f"{status.name} from the switch")
        return
    if status in errors:
        return
    if any(_same(passage.request, answer, response) for answer in answers):
        lost = _lost_from_chain(passage)
        if lost and status == Status.OKAY:
            violation("S2", f"an error for the chain that lost {lost}", status.name)
    elif answers:
        seen = "other data" if answers[0].status == status else status.name
        violation("S1", f"the {answers[0].status.name} response to {passage}, unchanged", seen)
    elif status == Status.OKAY:
        violation("S1", f"no OKAY for {passage} until its onward link gives one", "one")
    else:
        expected = " or ".join(error.name for error in sorted(errors)) or "no error"
        violation("S2", f"{expected} from the switch for {passage}", status.name)


def _open_onward(end: Passage) -> PortWatch | None:
    """The link beyond which writes of its chain may still wait, if that has surely not failed."""
    first = end.head.sure_departure
    if end.head is end or not first or first.void or any(each.overrun for each in end.chain()):
        return None
    return first.port if first.port.service == first.epoch else None


def _lost_from_chain(end: Passage) -> Passage | None:
    """One that did not leave by the link that the chain's response came by."""
    ports = {departure.port for departure in end.departures}
    for passage in end.chain():
        if not any(departure.port in ports for departure in passage.departures):
            return passage
    return None


def _same(request: Request, arrived: Response, left: Response) -> bool:
    """Only the covered bytes of an OKAY response mean anything (P4, X2)."""
    if arrived.status != left.status:
        return False
    meaningless = left.status != Status.OKAY
    return meaningless or request.bytes_in(arrived.data) == request.bytes_in(left.data)
