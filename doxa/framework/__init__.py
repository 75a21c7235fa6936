"""What every analysis is built on: declarations, parameters, tasks, sweeps and reruns."""
