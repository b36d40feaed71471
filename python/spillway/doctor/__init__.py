"""`spillway doctor`: checks an installation, and says how to mend it."""
