"""A function as a user gave it, with what was learnt in reading it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from relumax.core.errors import InputError
from relumax.core.files import PathLike
from relumax.core.function import Function
from relumax.core.identity import Identity
from relumax.core.law import Law
from relumax.core.network import Network
from relumax.core.rational import Q
from relumax.formats.loaded import Loaded
from relumax.formats.text.expression import Equations, ParsedText
from relumax.sources.identities import written_out


@dataclass(frozen=True)
class ReadOptions:
    """How sources are to be read. The fields are the command line's flags."""

    variables: Sequence[str] | None = None
    """All the inputs, in order."""
    minimum: bool = False
    """A table of pieces means their minimum."""
    has_constant: bool = True
    """Whether a table of pieces has a column of constants."""
    interpolate: bool = False
    """A table holds points."""
    extrapolate: bool = False
    cells: PathLike | None = None
    """A table of the simplices between the points."""
    as_written: bool = False
    """An expression's maximum of maxima keeps its brackets."""
    parameters: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Values for a text, in place of its lines such as n = 5."""

    def __post_init__(self) -> None:
        listed = self.variables
        if listed is not None and (len(set(listed)) < len(listed) or not all(listed)):
            raise InputError("the variables must be distinct names, such as x,y,z.")
        for flag, is_given in ("--extrapolate", self.extrapolate), ("--cells", self.cells):
            if is_given and not self.interpolate:
                raise InputError(f"{flag} is for a table of points; add --interpolate.")
        if self.interpolate and self.table_flag != "--interpolate":
            raise InputError(f"{self.table_flag} and --interpolate contradict; give one of them.")

    @property
    def table_flag(self) -> str | None:
        """One that is given, and says what a table means."""
        flags = {"--min": self.minimum, "--no-constant": not self.has_constant}
        return next(filter(flags.get, flags), "--interpolate" if self.interpolate else None)


@dataclass(frozen=True)
class Source:
    meaning: Function | Law | Network | Identity
    variables: tuple[str, ...]
    """The inputs in order. A constant has none until it is lined up, and fits any."""
    is_named: bool = False
    """Whether the user chose those names. If not, the inputs have only their places."""
    path: Path | None = None
    notes: tuple[str, ...] = ()
    """How it was read."""
    table_reading: str | None = None
    """For a table: how it was read, in one line."""
    box: Mapping[str, tuple[Q, Q]] = field(default_factory=dict)
    """For a table of points: the range of each variable."""
    headings: tuple[str, ...] = ()
    """For a table: those of its variables, then that of its constants or values."""
    loaded: Loaded | None = None
    """For a network: what else its file tells."""
    equations: Equations | None = None
    """What its text claims."""
    workings: ParsedText | None = None
    keeps_order: bool = True
    """False if its file orders the variables in another way than the other side does."""

    @property
    def network(self) -> Network | None:
        return self.meaning if isinstance(self.meaning, Network) else None

    @property
    def law(self) -> Law | None:
        """For regions or a mesh, which give a function on their domain alone."""
        return self.meaning if isinstance(self.meaning, Law) else None

    @property
    def is_claim(self) -> bool:
        """Whether it is equations alone, with no function to compare with another."""
        return isinstance(self.meaning, Function) and not self.meaning.outputs

    @cached_property
    def function(self) -> Function:
        """For whatever needs a value at every point."""
        meaning = self.meaning
        if isinstance(meaning, Network):
            return Function.from_network(meaning, self.variables)
        if isinstance(meaning, Identity):
            return written_out(meaning, self.variables)
        if isinstance(meaning, Law):
            raise InputError(
                "regions and points give a function only on their domain.\n"
                "`relumax compile` writes a network for it; give that here."
            )
        return meaning
