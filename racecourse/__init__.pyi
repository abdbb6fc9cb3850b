from ._version import __version__ as __version__
from .api import Result as Result
from .api import run as run
from .errors import InputError as InputError
from .errors import RunStopped as RunStopped
from .report import compare as compare
from .report import error_bound as error_bound
from .study.spec import Study as Study
