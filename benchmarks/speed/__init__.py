"""Speed, size and cost, side by side with mini-swe-agent. Run it as `python -m benchmarks.speed`."""
