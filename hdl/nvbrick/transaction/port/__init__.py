"""The port: a link, with virtual channels, credits, tags and address extension."""

from .channels import EXCHANGE, INBOUND, STANDING, Channels
from .port import Port, service_signature

__all__ = ["EXCHANGE", "INBOUND", "STANDING", "Channels", "Port", "service_signature"]
