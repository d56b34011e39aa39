"""The port: a link, with virtual channels, credits, tags and address extension."""

from .channels import Channels
from .port import Port, service_signature

__all__ = ["Channels", "Port", "service_signature"]
