"""Vector spaces, and finding the vector of an item in one."""
