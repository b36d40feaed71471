"""`spillway compare`: alerts with and without Spillway, in the lab or from two sensors' logs."""
