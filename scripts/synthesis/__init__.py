"""What the scripts that run Yosys share."""
