"""From users' data to chunks of columns. Only this package imports frame libraries."""

from .arrays import ArraySource, MatrixChunk, matrix_like, name_of, read_vector
from .columns import library_of, readable
from .describe import inventory
from .encoded_table import EncodedTable
from .files.scan import Scan, scan
from .keys import KeyIndex, Keys, Levels, concatenated, looked_up, merge_levels, number_in, objects
from .open import open_arrays, open_source
from .roles import Chunk, Place, Role, Roles
from .source import OneChunk, Source
from .tables import is_table, pandas_index, require_same_index, table_source
