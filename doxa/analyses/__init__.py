"""A folder for each kind of analysis, and one for what two kinds share."""
