from .api import ErrorBound as ErrorBound
from .api import error_bound as error_bound
