"""How long jobs tell their caller what is going on, without printing anything themselves."""


class Observer:
    """Hears nothing. The command line subclasses it to draw its displays."""

    def remark(self, message: str) -> None:
        """Something that the user should know, in one line of plain text."""

    def source_read(self, source: str, taken_for: str) -> None:
        """What a source was taken for, and what was left out of it."""

    def progress(self, task: str, done: float, total: float | None) -> None:
        """`task` has got this far; it is over when `done` reaches `total`."""
