"""View2Cap and ViewQA from RGB-D walks: views, texts from a vision-language model, checks, and the data set."""

from .building import build
from .settings import BuildSettings, read_settings
from .writers import Request, Writer

__all__ = ["BuildSettings", "Request", "Writer", "build", "read_settings"]
