"""The one kind of error that users see."""


class ToolError(Exception):
    """Something that the user can put right, told in one line."""


class UsageError(ToolError):
    """A command line that cannot be parsed."""
