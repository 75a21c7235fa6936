"""The gateway: tokens, limits, job routes, forwarding and the web page."""
