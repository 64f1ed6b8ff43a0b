"""Liang and Zeger's clustered sandwich, and Cameron, Gelbach and Miller's for two ways."""

import numpy as np

from ..basics import Floats, ratio
from ..errors import DataError, counted, quoted
from ..model import Grouping
from ..solver import SolvedModel
from .scores import GroupProducts, GroupScores, confined_levels
from .spec import Covariance, CovarianceSpec


class Clustered(CovarianceSpec):
    grouping: Grouping

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.grouping = Grouping(columns)

    def estimate(self, model: SolvedModel) -> Covariance:
        scores, names, notes = GroupScores(model), self.grouping.columns, list[str]()
        two_way = len(names) == 2
        partitions = [scores.groups.by([0]), scores.groups.by([1])] if two_way else [None]
        ways = [scores.products(each) for each in partitions]
        counts = [int(np.count_nonzero(way.used)) for way in ways]
        for name, count, way in zip(names, counts, ways, strict=True):
            if count < 2:
                raise DataError.of("one_cluster", name=name)
            notes += confined_levels(model, way.reach, f"cluster of {quoted(name)}")
        meat = sum(map(_corrected, ways[1:]), _corrected(ways[0]))
        if two_way:
            meat -= _corrected(scores.products(None))
        meat *= ratio(model.nobs - 1, model.df_resid)
        parts = (f"{name} ({counted(n, 'cluster')})" for name, n in zip(names, counts, strict=True))
        facts = dict(zip(("n_clusters", "n_clusters_2"), counts, strict=False))
        description = f"clustered by {' and '.join(parts)}"
        df = min(counts) - 1
        return Covariance("cluster", description, meat, df, facts=facts, notes=tuple(notes))


def _corrected(way: GroupProducts) -> Floats:
    count = int(np.count_nonzero(way.used))
    return way.meat * (count / (count - 1))
