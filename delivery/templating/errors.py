class TemplateFault(Exception):
    """What is wrong with a template, or with what it did for one recipient."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line

    def located(self, part: str) -> str:
        place = PARTS[part] + (f", line {self.line}" if self.line and part != "subject" else "")
        return f"{place}: {self}"


class Runaway(BaseException):
    """Past a limit. It is no Exception, so that no handler inside Jinja or a filter swallows it."""


PARTS = {"subject": "Subject", "html": "HTML", "text": "Text"}
