"""Liang and Zeger's clustered sandwich, and Cameron, Gelbach and Miller's for two ways."""

import numpy as np

from ..basics import Floats, ratio
from ..errors import DataError, counted, quoted
from ..model import Grouping, Partition
from ..solver import SolvedModel
from .confined import with_confined, within_one_group
from .scores import GroupProducts, GroupScores
from .spec import Covariance, CovarianceSpec


class Clustered(CovarianceSpec):
    grouping: Grouping

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.grouping = Grouping(columns)

    def estimate(self, model: SolvedModel) -> Covariance:
        scores, names = GroupScores(model), self.grouping.columns
        two_way = len(names) == 2
        ways = [scores.products(each) for each in _ways(model)]
        counts = [int(np.count_nonzero(way.used)) for way in ways]
        for name, count in zip(names, counts, strict=True):
            if count < 2:
                raise DataError.of("one_cluster", name=name)
        meat = sum(map(_corrected, ways[1:]), _corrected(ways[0]))
        if two_way:
            meat -= _corrected(scores.products(None))
        meat *= ratio(model.nobs - 1, model.df_resid)
        parts = (f"{name} ({counted(n, 'cluster')})" for name, n in zip(names, counts, strict=True))
        facts = dict(zip(("n_clusters", "n_clusters_2"), counts, strict=False))
        description = f"clustered by {' and '.join(parts)}"
        df = min(counts) - 1
        return Covariance("cluster", description, meat, df, facts=facts)

    def hides_unknown(self, model: SolvedModel) -> bool:
        return len(self.grouping.columns) == 2

    def with_unknown(self, model: SolvedModel, covariance: Covariance) -> Covariance:
        for name, way in zip(self.grouping.columns, _ways(model), strict=True):
            covariance = with_confined(
                model, covariance, within_one_group(model, way), f"cluster of {quoted(name)}"
            )
        return covariance


def _ways(model: SolvedModel) -> list[Partition | None]:
    groups = model.stats.groups[0]
    return [groups.by([0]), groups.by([1])] if groups.keys[1:] else [None]


def _corrected(way: GroupProducts) -> Floats:
    count = int(np.count_nonzero(way.used))
    return way.meat * (count / (count - 1))
