"""Classical, robust, clustered and design-based covariances of a solved model."""

from .checked import checked_covariance
from .choose import COVARIANCES, choose_covariance
from .design import LONELY_RULES, METHODS, Design, ReplicateDesign, column_name, is_pattern
from .linearized import Linearized
from .scores import row_products
from .spec import CLASSICAL, Covariance, CovarianceSpec
