"""The links and routing tables of a switch."""

from collections.abc import Iterable

from .ports import FabricDriver


class SwitchDriver(FabricDriver):
    async def route(
        self, destination: int, port: int | None, ingress: Iterable[int] | None = None
    ) -> None:
        """None unmaps the destination. It changes the tables of `ingress`, or of every port."""
        tables = set(range(len(self.links)) if ingress is None else ingress)
        await self._routes.send(
            destination=destination,
            port=port or 0,
            mapped=port is not None,
            ingress=sum(1 << table for table in tables),
        )
