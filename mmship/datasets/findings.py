"""What reading a source turned up: problems that stop it, and remarks for the summary."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mmship.errors import UserError


def printable(text: str) -> str:
    """Escape whatever a terminal would act on instead of showing."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@dataclass
class Findings:
    """Collected while reading, so that a user sees everything at once.

    Attributes:
        problems: Faults in the source, each starting with a file name.
        notes: How the source was understood and split.
        skipped: What was left out: the reason, and a file name for each case.
        counted: What was kept but is worth knowing, in the same form.
    """

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    counted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        """Record a failure to parse as a problem at ``where``, and go on after the block."""
        try:
            yield
        except KeyError as error:
            self.problems.append(f'{where}: {error} is missing')
        except (ValueError, SyntaxError, OSError) as error:
            self.problems.append(f'{where}: {error}')
        except (TypeError, AttributeError, LookupError, OverflowError, RecursionError) as error:
            self.problems.append(f'{where}: a value has the wrong form ({error})')

    def raise_problems(self) -> None:
        """Raise one UserError that lists every problem, if there is any."""
        if problems := list(dict.fromkeys(self.problems)):
            lines = ''.join(f'\n  {printable(problem)}' for problem in problems)
            plural = 's' * (len(problems) > 1)
            raise UserError(f'the source has {len(problems)} problem{plural}:{lines}')
