"""The installed version, which takes a search of the path to find."""

from importlib.metadata import version

__version__ = version("racecourse")
