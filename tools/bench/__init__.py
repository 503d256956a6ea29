"""The model benchmarks behind `./dev bench`. docs/performance.md describes the method.

`rows` says what is measured and `sections` prints the tables. Each runtime is a `worker` in a
process of its own, which `processes` starts and questions.
"""
