"""Cycle counts on the RTL, and the speed of the tools. Run it through scripts/benchmark."""
