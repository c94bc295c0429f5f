"""Examples: the schema, converters from the benchmarks' files, and examples derived from geometry."""

from .derived import derive_examples
from .derived_benchmarks import write_derived_benchmarks
from .detector_faults import DetectorFaults
from .example_files import read_examples, write_examples
from .examples import Example, pack_examples
from .question_pairing import pair_questions
from .scanqa import read_scanqa
from .scanrefer import read_scan2cap, read_scanrefer
from .sqa3d import place_poses, read_sqa3d_questions, read_sqa3d_situations

__all__ = [
    "DetectorFaults",
    "Example",
    "derive_examples",
    "pack_examples",
    "pair_questions",
    "place_poses",
    "read_examples",
    "read_scan2cap",
    "read_scanqa",
    "read_scanrefer",
    "read_sqa3d_questions",
    "read_sqa3d_situations",
    "write_derived_benchmarks",
    "write_examples",
]
