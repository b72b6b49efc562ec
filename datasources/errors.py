from workspaces.errors import UserError


class RunError(UserError):
    """Fails the whole run, which then changes nothing."""


class Cancelled(Exception):
    """Someone asked the job to stop, or it no longer belongs to this process."""


class SettingsError(UserError):
    """Settings that cannot be saved, with a message for each."""

    def __init__(self, messages: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {message}" for name, message in messages.items()))
        self.messages = messages
