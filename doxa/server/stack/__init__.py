"""The whole stack on one machine: `doxa serve`."""
