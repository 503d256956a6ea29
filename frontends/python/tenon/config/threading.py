"""TensorFlow's names for the thread count."""

from tenon import _core

get_intra_op_parallelism_threads = _core.intra_op_threads
set_intra_op_parallelism_threads = _core.set_intra_op_threads
