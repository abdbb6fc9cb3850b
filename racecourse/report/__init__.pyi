from .analysis import Analysis as Analysis
from .files import notebook_html as notebook_html
from .files import render as render
from .outside.compare import Compared as Compared
from .outside.compare import compare as compare
from .run import analyse as analyse
