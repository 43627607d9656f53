"""Failures that are expected, as opposed to bugs."""


class ErosError(Exception):
    """Something that a user can put right. Its message is one line that names the cause."""


class UsageError(ErosError):
    """What the user asked for makes no sense as given."""
