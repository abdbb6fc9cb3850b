from .analysis import Analysis as Analysis
from .analysis import notebook_html as notebook_html
from .bound import error_bound as error_bound
from .files import render as render
from .outside import Compared as Compared
from .outside import compare as compare
from .run import analyse as analyse
