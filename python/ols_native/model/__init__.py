"""From a formula and chunks of columns to sufficient statistics, and their coding."""

from .chunk import ModelChunk, read_chunk_like, require_defined
from .codebook import Codebook, refuse_new_non_answers
from .coding import CellIndex, Coding, Factor, choose_coding, settle_factors, treatment_coding
from .data import ModelData
from .groups import GroupIndex, Grouping, Needs, Partition, constant_within, grouped, index_groups
from .prepare import model_data
from .rare import RESPONSE, rare_terms
from .resolved import ModelTerm, ResolvedFormula, apart_from, resolve
from .sparse import SparseData, sparse_fitted
from .spec import ModelSpec, Options, Uses, Wanted, formula_uses, matrix_spec, uses_of
from .stats import SufficientStats
