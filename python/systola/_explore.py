from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._compile import ModelProto, Samples, file_name, open_model, warn_of
from ._pictures import PathLike


@dataclass(frozen=True)
class Design:
    """A core that fits the board."""

    tarch: str  # the text of its .tarch file
    clock: float  # in MHz
    cycles: dict[str, int]  # of each model
    seconds: float  # of a run, as the geometric mean over the models
    luts: float
    dsps: float
    block_rams: float
    ultra_rams: float


@dataclass(frozen=True)
class BoardSearch:
    board: str
    path: Path  # of the winner's .tarch file
    winner: Design
    trade_off: list[Design]  # with estimated cycles
    preset: str | None  # the board's best
    gain: float | None  # the winner's speed over that preset's
    text: str


@dataclass(frozen=True, repr=False)
class Exploration:
    """It prints as `systola explore` does, and a notebook shows its plot."""

    boards: dict[str, BoardSearch]
    svg: str

    def __repr__(self) -> str:
        return "\n".join(f"{search.board}\n{search.text}" for search in self.boards.values()).rstrip()

    def _repr_svg_(self) -> str:
        return self.svg


def explore(
    models: PathLike | ModelProto | Sequence[PathLike] | Mapping[str, PathLike | ModelProto],
    boards: str | Sequence[str],
    target: PathLike = ".",
    *,
    arch: PathLike | None = None,
    kinds: Sequence[Literal["stock", "extended", "8-bit"]] = (),
    estimate: bool = False,
    calibrations: Mapping[str, Samples] | None = None,
    clock: float | None = None,
    axi_width: int | None = None,
    dram_latency: int | None = None,
    **options: Any,
) -> Exploration:
    """Finds the core that runs the models fastest on each board, and writes its .tarch and a plot into `target`.

    A model is known by its key, or by its file's name without the extension. `calibrations` gives samples by those
    names. `arch` is an architecture to compare with, and `estimate` leaves out the RTL. The options are `compile`'s,
    and hold for every model.
    """
    if isinstance(models, Mapping):
        named = list(models.items())
    else:
        listed: Sequence[Any] = models if isinstance(models, (list, tuple)) else [models]
        named = [(Path(file_name(model)).stem, model) for model in listed]
    boards = [boards] if isinstance(boards, str) else list(boards)
    if not named or not boards or len(dict(named)) < len(named):
        raise _native.Error("explore needs a board, and one or more models of different names")
    own_options: dict[str, dict[str, Any]] = {name: {"calibration": own} for name, own in (calibrations or {}).items()}
    if not set(own_options) <= set(dict(named)):
        raise _native.Error(f"the models are {list(dict(named))}, and calibrations has {list(own_options)}")
    jobs = [(name, open_model(model, **(options | own_options.get(name, {})))) for name, model in named]

    bus = _native.BusRequest(None, clock, axi_width, dram_latency)
    base = None if arch is None else Path(arch)
    chosen: list[str] = [kinds] if isinstance(kinds, str) else list(kinds)
    found, svg = _native.explore(jobs, boards, Path(target), base, chosen, estimate, bus)
    searches = {}
    for search in found:
        warn_of(search.pop("warnings"))
        search.update(winner=Design(**search["winner"]), trade_off=[Design(**design) for design in search["trade_off"]])
        searches[search["board"]] = BoardSearch(**search)
    return Exploration(searches, svg)
