"""Tables and text as HTML, for reports and notebooks."""
