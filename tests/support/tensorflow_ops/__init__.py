"""Small TensorFlow graphs, and what TensorFlow makes of them.

`cases/` describes them, one family a file. `record` runs them in TensorFlow and writes `recorded/`,
which `fixtures` reads where there is no TensorFlow. After changing a family:

    PYTHONPATH=tests:build/python python -m support.tensorflow_ops.record [FAMILY...]
"""
