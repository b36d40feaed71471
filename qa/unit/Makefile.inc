# The core's tests, which `make check` builds under sanitizers and runs.
