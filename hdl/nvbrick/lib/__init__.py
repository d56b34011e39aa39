"""Parts that several layers use. None of them knows the protocol."""
