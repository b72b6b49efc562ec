class UserError(Exception):
    """Something that a person can put right. The message says what happened, where, and what to do."""
