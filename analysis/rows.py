"""What the rows of every answer share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from banditproof.model.kinds import Json
from banditproof.model.policy import Policy
from banditproof.model.world import BetaPrior, FixedMeans, World

PYTHON_ONLY = {"python_only": True}


def planned_horizon(policies: Iterable[Policy], horizon: int) -> int | None:
    """A row's `planned_for`: the length of the run, if that changes how a policy acts."""
    return horizon if any(policy.uses_horizon for policy in policies) else None


@dataclass(frozen=True)
class Row:
    def record(self) -> dict[str, Json]:
        """The row as plain data, for JSON, CSV and pandas."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.metadata != PYTHON_ONLY}


@dataclass(frozen=True)
class WorldRow(Row):
    world: World = field(metadata=PYTHON_ONLY, repr=False)

    @property
    def means(self) -> list[float | str] | None:
        if not isinstance(self.world, FixedMeans):
            return None
        return [mean if isinstance(mean, str) else float(mean) for mean in self.world.means]

    @property
    def prior(self) -> list[list[float]] | None:
        return self.world.in_floats.tolist() if isinstance(self.world, BetaPrior) else None

    @property
    def names(self) -> list[str] | None:
        return list(self.world.names) or None

    def record(self) -> dict[str, Json]:
        world: dict[str, Json] = {"means": self.means} if self.means else {"prior": self.prior}
        if self.names:
            world["names"] = self.names
        return world | super().record()
