import os

# The tests' networks are tiny, and idle torch threads spin while other processes want the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
