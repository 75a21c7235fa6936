"""What the services share: job records, the store, HTTP plumbing and `doxa serve`."""
