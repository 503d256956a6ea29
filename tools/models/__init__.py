"""Real models, each loaded once and compared with ONNX Runtime at several sizes.

Every file in `families/` has a list `CASES`; docs/models.md shows how to add one. `./dev models`
prints the table. By hand, with the Python of an environment that has the requirements:

    cmake --preset release -DTENON_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(which python)
    ninja -C build tenon_cpu tenon_reference tenon_python_package
    PYTHONPATH=tools:build/python python -m models [NAME...]
"""

import importlib
import pkgutil

from models import families
from models.case import Case


def all_cases() -> list[Case]:
    names = sorted(module.name for module in pkgutil.iter_modules(families.__path__))
    modules = [importlib.import_module(f"{families.__name__}.{name}") for name in names]
    return [case for module in modules for case in module.CASES]
