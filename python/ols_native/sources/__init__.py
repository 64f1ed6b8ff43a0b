"""From users' data to chunks of columns. Only this package imports frame libraries."""

from .arrays import ArraySource, MatrixChunk, matrix_like, name_of, read_vector
from .columns import library_of, readable
from .derived import Derived
from .describe import inventory
from .encoded_table import EncodedTable
from .files.scan import Scan, scan
from .key_index import KeyIndex
from .keys import Keys, concatenated, looked_up
from .levels import Levels, Titles, merge_levels, merged_titles
from .missing import KEEP_OTHERS, NO_CODES, MissingCodes, flagged
from .open import open_arrays, open_source
from .roles import Chunk, Place, Role, Roles
from .source import OneChunk, Source
from .spelling import label_of, number_in, objects, plain_keys
from .stored import EXACT_BELOW, Readings, titles_of
from .tables import columns_of, is_table, pandas_index, require_same_index
